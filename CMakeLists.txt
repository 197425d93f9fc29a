cmake_minimum_required(VERSION 3.22)
project(clkiln VERSION 0.3.0 DESCRIPTION "A compile cache for OpenCL" LANGUAGES C CXX)

# A project that embeds clkiln gets the library without needing the command's dependencies, and
# installs none of it.
string(COMPARE NOTEQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" embedded)
option(CLKILN_LIBRARY_ONLY "Build neither the layer nor the command" ${embedded})
option(CLKILN_INSTALL "Install clkiln along with the project" ${PROJECT_IS_TOP_LEVEL})

# That project's choice of OpenCL version is not for clkiln's own sources.
get_directory_property(definitions COMPILE_DEFINITIONS)
list(FILTER definitions EXCLUDE REGEX "^CL_TARGET_OPENCL_VERSION=")
set_directory_properties(PROPERTIES COMPILE_DEFINITIONS "${definitions}")

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
include(cmake/Notices.cmake)
include(cmake/Conventions.cmake)
include(cmake/Dependencies.cmake)

# A folder uses only the folders before it.
add_subdirectory(src/base)
add_subdirectory(src/os)
add_subdirectory(src/settings)
add_subdirectory(src/cl)
add_subdirectory(src/key)
add_subdirectory(src/store)
add_subdirectory(src/client)
add_subdirectory(src/engine)
add_subdirectory(src/api)

if(CLKILN_LIBRARY_ONLY)
  return()
endif()

add_subdirectory(src/layer)
add_subdirectory(src/remote)
if(NOT WIN32)
  add_subdirectory(src/helper)
endif()
add_subdirectory(src/cli)

if(PROJECT_IS_TOP_LEVEL)
  # All that is installed.
  add_custom_target(clkiln_product)
  foreach(target shared static layer shim shim_alias command generated)
    if(TARGET clkiln_${target})
      add_dependencies(clkiln_product clkiln_${target})
    endif()
  endforeach()
  include(cmake/Packaging.cmake)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(examples)
    if(WIN32)
      add_subdirectory(tests/windows)
    else()
      add_subdirectory(tests)
      add_subdirectory(bench)
    endif()
  endif()
endif()
