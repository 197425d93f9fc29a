# How every target of the project is compiled and where it lands.

option(CLKILN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(CLKILN_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# One translation unit for each target: most of the compile time goes on the standard headers.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the shape of an installed one, so the parts find each other the same way.
set(CLKILN_BINDIR "${PROJECT_BINARY_DIR}/bin")
set(CLKILN_LIBDIR "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # It can then be copied to a host that has a GPU.

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(NOT WIN32) # There, dropping unused sections takes longer than all the compiles.
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections LINKER:--as-needed)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # When it optimizes, it sees overlaps in "text" + std::string.
endif()
# A hit runs most functions once, from cold pages: the larger code of -O3 is slower there.
add_compile_options($<$<CONFIG:Release>:-O2>)
if(CLKILN_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(CLKILN_SANITIZE)
  add_compile_options(-fsanitize=${CLKILN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CLKILN_SANITIZE})
endif()
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)
foreach(version 1_0 1_1 1_2 2_0 2_1 2_2)
  add_compile_definitions(CL_USE_DEPRECATED_OPENCL_${version}_APIS)
endforeach()

# clkiln_part(<name> [USES <target>...]): the static library clkiln_<name>, made of the sources in
# the current folder.
function(clkiln_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;ALSO")
  list(TRANSFORM arg_ALSO APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arg_ALSO})
  add_library(clkiln_${name} STATIC ${sources})
  target_include_directories(clkiln_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(clkiln_${name} PUBLIC ${arg_USES})
endfunction()

# For whatever shares a process with a driver. A driver may bring a newer libstdc++ than the
# system's, and fails to load if the system's is there first.
function(clkiln_link_runtime_statically target)
  if(NOT CLKILN_SANITIZE) # The sanitizers' runtimes need the shared one.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                        LINKER:--exclude-libs,ALL)
  endif()
endfunction()

if(WIN32)
  include("${CMAKE_CURRENT_LIST_DIR}/Windows.cmake")
endif()
