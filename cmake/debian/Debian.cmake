# The Debian packages: clkiln, of the component `runtime`, and clkiln-dev, of `development`.

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compile cache for OpenCL and NVRTC")
set(about "clkiln keeps the programs that applications compile with OpenCL or NVRTC, so that
no later run compiles them again, on this machine or on any that shares its cache.\n")

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME clkiln)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
    "${about}\nThis package holds the command, the loader layer and the shared library.")
# What is linked is found by dpkg-shlibdeps. The loader and libcurl are opened at run time.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "libcurl4 | libcurl4t64, ca-certificates")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "opencl-icd, clkiln-dev")
# The list that `cpack` can generate would offer the shim to other packages as their loader.
file(WRITE "${PROJECT_BINARY_DIR}/debian/shlibs" "libclkiln 0 clkiln (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA
    "${CMAKE_CURRENT_LIST_DIR}/triggers" "${PROJECT_BINARY_DIR}/debian/shlibs")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME clkiln-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "${about}\nThis package holds the C and C++ headers, the static library, and the files
for CMake and pkg-config.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "clkiln (= ${PROJECT_VERSION}), opencl-c-headers")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS "ocl-icd-opencl-dev | opencl-dev")
# In release 0.1.0 these files are in the package clkiln.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_REPLACES "clkiln (<< ${PROJECT_VERSION})")

set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/Policy.cmake")
