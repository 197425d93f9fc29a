clkiln_part(base USES Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(clkiln_base PRIVATE clkiln_dep_sodium clkiln_dep_zstd clkiln_dep_xxhash
                                          clkiln_dep_toml)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH lib_to_bin "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(clkiln_base PRIVATE CLKILN_BIN_TO_LIB="${bin_to_lib}"
                                               CLKILN_LIB_TO_BIN="${lib_to_bin}")

# toml++ takes as long to compile as all the rest, and seldom needs to.
set_source_files_properties(settings_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
