# A project that embeds clkiln gets the library even without the command's dependencies.
option(CLKILN_BUILD_COMMAND "Build the clkiln command, which is also the helper"
       ${PROJECT_IS_TOP_LEVEL})
if(NOT CLKILN_BUILD_COMMAND)
  return()
endif()

clkiln_find(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev)
clkiln_find(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
clkiln_find(fmt HEADER fmt/format.h PACKAGE libfmt-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(clkiln_command ${sources})
set_target_properties(clkiln_command PROPERTIES OUTPUT_NAME clkiln
                                                RUNTIME_OUTPUT_DIRECTORY "${CLKILN_BINDIR}")
target_compile_definitions(clkiln_command PRIVATE FMT_HEADER_ONLY
                                                  CLKILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(clkiln_command PRIVATE clkiln_engine clkiln_dep_cli11 clkiln_dep_json
                                             clkiln_dep_fmt)
clkiln_link_runtime_statically(clkiln_command)
# CLI11 is slow to compile, and the one file that uses it seldom changes.
set_source_files_properties(flags.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

install(TARGETS clkiln_command RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
