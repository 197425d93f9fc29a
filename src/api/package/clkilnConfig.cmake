# Gives clkiln::clkiln, the shared library, and clkiln::static. Both bring OpenCL with them.

include(CMakeFindDependencyMacro)
find_dependency(OpenCL)

include("${CMAKE_CURRENT_LIST_DIR}/clkilnTargets.cmake")
