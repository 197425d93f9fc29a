clkiln_part(client USES clkiln_store)
file(RELATIVE_PATH lib_to_bin "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
target_compile_definitions(clkiln_client PRIVATE CLKILN_LIB_TO_BIN="${lib_to_bin}")
