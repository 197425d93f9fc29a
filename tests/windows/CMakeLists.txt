# The tests of a build for Windows, which run under Wine. docs/dev/testing.md describes them.

find_package(OpenCL REQUIRED)

set(support "${PROJECT_BINARY_DIR}/support")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${support}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${support}")
set(tests "${PROJECT_SOURCE_DIR}/tests")
include_directories("${tests}" "${PROJECT_SOURCE_DIR}/src")
link_libraries(clkiln_dep_opencl)

# What lets the product find a driver of Linux below Wine. Packages are built without the tests.
target_sources(clkiln_os PRIVATE support/wine.cpp)
target_compile_definitions(clkiln_os PUBLIC CLKILN_TESTS_UNDER_WINE)

# The OpenCL headers bring Direct3D's into most of the product's sources.
add_library(windows_headers OBJECT support/fake_compiler.cpp)
target_precompile_headers(windows_headers PRIVATE <CL/cl_icd.h> <algorithm> <chrono> <filesystem>
  <condition_variable> <functional> <future> <map> <memory> <optional> <set> <unordered_map> <variant>)
foreach(part cl scan store client engine opencl_build api layer remote command)
  target_precompile_headers(clkiln_${part} REUSE_FROM windows_headers)
endforeach()

# One test builds this again, against the zip.
add_executable(build_file support/build_file.c)
target_link_libraries(build_file PRIVATE clkiln::clkiln)

add_library(static_cache SHARED support/static_cache.c)
target_link_libraries(static_cache PRIVATE clkiln::clkiln)
add_executable(leave_build support/leave_build.c)
target_link_libraries(leave_build PRIVATE static_cache)

add_link_options(-static -s)
add_compile_options("SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/support/posix.hpp")

# ---- What stands around the product.

add_library(loader MODULE support/loader.cpp "${PROJECT_SOURCE_DIR}/src/opencl/layer/shim/exports.cpp")
set_target_properties(loader PROPERTIES PREFIX "" OUTPUT_NAME OpenCL)
add_library(compile_counter MODULE ../support/compile_counter.cpp)

file(GLOB sources CONFIGURE_DEPENDS ../support/fake_driver/*.cpp)
add_library(fake_driver_code OBJECT ${sources})
add_library(fake_driver MODULE $<TARGET_OBJECTS:fake_driver_code>)
add_library(LLVM-fake SHARED support/fake_compiler.cpp)
set_target_properties(LLVM-fake PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${support}/compiler")
add_library(fake_driver_with_compiler MODULE $<TARGET_OBJECTS:fake_driver_code>)
target_link_libraries(fake_driver_with_compiler PRIVATE LLVM-fake)
target_link_options(fake_driver_with_compiler PRIVATE LINKER:--require-defined=fake_compiler_version)

file(GLOB sources CONFIGURE_DEPENDS ../support/probe/*.cpp)
add_executable(probe ${sources})
target_link_libraries(probe PRIVATE OpenCL::OpenCL)

# Below Wine's OpenCL.dll lies this machine's loader, and the counter is a layer of that.
find_program(CLKILN_HOST_CXX c++ REQUIRED)
add_custom_command(OUTPUT "${support}/libhost_counter.so"
  COMMAND "${CLKILN_HOST_CXX}" -std=c++20 -shared -fPIC -DCL_TARGET_OPENCL_VERSION=300
          -o "${support}/libhost_counter.so" "${tests}/support/compile_counter.cpp"
  DEPENDS ../support/compile_counter.cpp VERBATIM)
add_custom_target(host_counter ALL DEPENDS "${support}/libhost_counter.so")

# ---- GoogleTest, from the sources that Debian ships.

set(googletest /usr/src/googletest)
add_library(googletest STATIC ${googletest}/googletest/src/gtest-all.cc
            ${googletest}/googlemock/src/gmock-all.cc)
target_include_directories(googletest SYSTEM PUBLIC ${googletest}/googletest/include
  ${googletest}/googlemock/include PRIVATE ${googletest}/googletest ${googletest}/googlemock)
target_compile_options(googletest PRIVATE -w)
target_compile_definitions(googletest INTERFACE CLKILN_SAMPLES_DIR="Z:${tests}/samples"
  CLKILN_SUPPORT_DIR="Z:${support}" CLKILN_MODULE_SUFFIX=".dll")

add_library(googletest_main STATIC ${googletest}/googlemock/src/gmock_main.cc)
target_link_libraries(googletest_main PRIVATE googletest)

# windows_test(<name> <source>...)
function(windows_test name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE googletest)
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/scripts/wine" $<TARGET_FILE:${name}_tests>
           "--gtest_output=xml:Z:${PROJECT_BINARY_DIR}/reports/${name}.xml")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ../unit/*_test.cpp unit/*_test.cpp)
list(FILTER sources EXCLUDE REGEX "/(launch_code|recording|remote|scheduler)_test.cpp$") # Of the helper.
windows_test(unit ${sources})
target_link_libraries(unit_tests PRIVATE clkiln_opencl_build googletest_main)

# On the archive, in which allocations can be counted. The examples use the DLL.
file(GLOB sources CONFIGURE_DEPENDS ../api/*.cpp)
list(FILTER sources EXCLUDE REGEX "/workers_test.cpp$")
windows_test(api ${sources} support/allocations.cpp)
target_link_libraries(api_tests PRIVATE clkiln::static)
target_link_options(api_tests PRIVATE LINKER:--wrap=malloc)

find_program(CLKILN_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME blackbox
  COMMAND "${CLKILN_PYTHON}" -m pytest --numprocesses=auto
          "--junitxml=${PROJECT_BINARY_DIR}/reports/blackbox.xml" tests/windows
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(blackbox PROPERTIES
  ENVIRONMENT "CLKILN_TEST_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 1800)
