# The target clkiln::opencl: the OpenCL that the project uses, which clkiln::clkiln and
# clkiln::static bring with them. A project may have a FindOpenCL.cmake of its own, and many of those
# set variables and define no target. Finding nothing is no error, since clkiln::c needs none.
# This file must work in CMake 3.10.

if(NOT TARGET OpenCL::OpenCL AND NOT OpenCL_FOUND AND NOT OPENCL_FOUND)
  find_package(OpenCL QUIET)
endif()

# Sets a property of clkiln::opencl from the first of the variables that has a value.
function(_clkiln_describe_opencl property)
  foreach(variable ${ARGN})
    if(${variable})
      set_property(TARGET clkiln::opencl PROPERTY ${property} ${${variable}})
      return()
    endif()
  endforeach()
endfunction()

if(NOT TARGET clkiln::opencl)
  add_library(clkiln::opencl INTERFACE IMPORTED)
  if(TARGET OpenCL::OpenCL)
    set_property(TARGET clkiln::opencl PROPERTY INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)
  else()
    set_property(TARGET clkiln::opencl PROPERTY INTERFACE_LINK_LIBRARIES -lOpenCL)
    _clkiln_describe_opencl(INTERFACE_LINK_LIBRARIES
      OPENCL_LIBRARIES OpenCL_LIBRARIES OPENCL_LIBRARY OpenCL_LIBRARY)
    _clkiln_describe_opencl(INTERFACE_INCLUDE_DIRECTORIES
      OPENCL_INCLUDE_DIRS OpenCL_INCLUDE_DIRS OPENCL_INCLUDE_DIR OpenCL_INCLUDE_DIR)
  endif()
endif()
