clkiln_find(fmt HEADER fmt/format.h PACKAGE libfmt-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp  run/*.cpp warm/*.cpp)
file(GLOB reports CONFIGURE_DEPENDS */*.cpp)
list(REMOVE_ITEM reports ${sources})
if(WIN32) # The folder no_helper takes the place of what needs the helper.
  set(left_out "/(warm/[^/]*|flush.cpp|helper.cpp|share/push.cpp|doctor/check_remotes.cpp)$")
  set(parts clkiln_opencl_build clkiln_remote)
else()
  set(left_out "/no_helper/[^/]*$")
  set(parts clkiln_opencl_worker clkiln_os_command)
endif()
if(CLKILN_HAS_NVRTC)
  list(APPEND parts clkiln_nvrtc_worker)
endif()
list(FILTER sources EXCLUDE REGEX "${left_out}")
list(FILTER reports EXCLUDE REGEX "${left_out}")
add_executable(clkiln_command ${sources} ${reports})
set_target_properties(clkiln_command PROPERTIES OUTPUT_NAME clkiln
                                                RUNTIME_OUTPUT_DIRECTORY "${CLKILN_BINDIR}")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(clkiln_command PRIVATE FMT_HEADER_ONLY CLKILN_BIN_TO_LIB="${bin_to_lib}"
                                                  CLKILN_VERSION="${PROJECT_VERSION}"
                                                  CLKILN_HAS_NVRTC=$<BOOL:${CLKILN_HAS_NVRTC}>)
target_link_libraries(clkiln_command PRIVATE ${parts} clkiln_nvrtc clkiln_dep_json clkiln_dep_fmt)
clkiln_link_runtime_statically(clkiln_command)
# Two translation units, which compile side by side.
set_target_properties(clkiln_command PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP frame)
set_source_files_properties(${reports} PROPERTIES UNITY_GROUP reports)

if(NOT CLKILN_INSTALL)
  return()
endif()
install(TARGETS clkiln_command RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")

# The man page and the completions are printed by the command itself, from its tables.
if(CMAKE_CROSSCOMPILING OR CLKILN_SANITIZE)
  return()
endif()
add_custom_target(clkiln_generated ALL)
function(clkiln_generate what name destination)
  set(path "${PROJECT_BINARY_DIR}/share/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share")
  add_custom_command(OUTPUT "${path}" COMMAND clkiln_command generate ${what} > "${path}"
                     DEPENDS clkiln_command VERBATIM)
  target_sources(clkiln_generated PRIVATE "${path}")
  install(FILES "${path}" DESTINATION "${destination}")
endfunction()
clkiln_generate(man clkiln.1 "${CMAKE_INSTALL_MANDIR}/man1")
clkiln_generate(bash clkiln "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
clkiln_generate(zsh _clkiln "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions")
