# Installs the libraries, their headers, the CMake package and the pkg-config file. Each finds the
# rest from its own place, so the prefix can be moved.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/clkiln")

install(TARGETS clkiln_shared clkiln_static EXPORT clkiln
        LIBRARY NAMELINK_COMPONENT development ARCHIVE COMPONENT development)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/clkiln" TYPE INCLUDE)
install(EXPORT clkiln NAMESPACE clkiln:: FILE clkilnTargets.cmake DESTINATION "${package_dir}")

# No release breaks the API, so any later one will do.
write_basic_package_version_file(clkilnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_LIST_DIR}/clkilnConfig.cmake"
              "${CMAKE_CURRENT_LIST_DIR}/clkilnOpenCL.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/clkilnConfigVersion.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN runtime " -l" pc_runtime)
configure_file("${CMAKE_CURRENT_LIST_DIR}/clkiln.pc.in" clkiln.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/clkiln.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
