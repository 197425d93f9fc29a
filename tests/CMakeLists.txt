find_package(OpenCL REQUIRED)

add_subdirectory(support)
add_subdirectory(fuzz)
add_subdirectory(api)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.cpp)
if(unit_sources)
  find_package(GTest REQUIRED)
  add_executable(unit_tests ${unit_sources})
  set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CLKILN_SUPPORT_DIR}")
  target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_definitions(unit_tests PRIVATE
    CLKILN_MODULE_SUFFIX=".so"
    CLKILN_SAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/samples"
    CLKILN_SUPPORT_DIR="${CLKILN_SUPPORT_DIR}")
  # Optimizing the assertions' code would take far longer than running it.
  target_compile_options(unit_tests PRIVATE -O0)
  target_link_libraries(unit_tests PRIVATE GTest::gmock_main OpenCL::OpenCL clkiln_opencl_worker)
  add_dependencies(unit_tests fake_driver)
  add_test(NAME unit COMMAND unit_tests "--gtest_output=xml:${PROJECT_BINARY_DIR}/reports/unit.xml")
  set_tests_properties(unit PROPERTIES TIMEOUT 600)
endif()

# The distribution's Python comes first: it is the one that has PyOpenCL and OpenCV.
find_program(CLKILN_PYTHON python3 HINTS /usr/bin REQUIRED)
set(suites basic wide)
if(CLKILN_SANITIZE MATCHES thread)
  set(suites tsan)
elseif(CLKILN_SANITIZE)
  set(suites asan)
endif()
foreach(suite ${suites})
  add_test(NAME blackbox-${suite}
    COMMAND "${CLKILN_PYTHON}" -m pytest --numprocesses=auto --suite=${suite}
            "--junitxml=${PROJECT_BINARY_DIR}/reports/blackbox-${suite}.xml" tests/blackbox
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(blackbox-${suite} PROPERTIES
    ENVIRONMENT "CLKILN_TEST_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 3600)
endforeach()
