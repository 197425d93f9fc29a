# The library, through its public headers alone, on the fake driver.

find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(api_tests ${sources})
set_target_properties(api_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CLKILN_SUPPORT_DIR}")
target_compile_definitions(api_tests PRIVATE CLKILN_SUPPORT_DIR="${CLKILN_SUPPORT_DIR}")
target_compile_options(api_tests PRIVATE -O0)
target_link_libraries(api_tests PRIVATE clkiln::clkiln allocations GTest::gmock)
add_dependencies(api_tests fake_driver clkiln_command compile_counter)
add_test(NAME api COMMAND api_tests "--gtest_output=xml:${PROJECT_BINARY_DIR}/reports/api.xml")
set_tests_properties(api PROPERTIES TIMEOUT 300)
