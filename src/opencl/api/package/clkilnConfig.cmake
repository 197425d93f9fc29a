# Gives these targets, to CMake 3.10 and later:
#   clkiln::c        the shared library, and nothing else
#   clkiln::clkiln   the shared library, with C++20 and OpenCL
#   clkiln::static   the static library, with C++20 and OpenCL

include("${CMAKE_CURRENT_LIST_DIR}/clkilnOpenCL.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/clkilnTargets.cmake")

# CMake exports a file as one target only, so clkiln::c is a copy with fewer properties.
function(_clkiln_import_c)
  add_library(clkiln::c SHARED IMPORTED)
  set(properties IMPORTED_CONFIGURATIONS INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(configurations clkiln::clkiln IMPORTED_CONFIGURATIONS)
  foreach(each ${configurations})
    list(APPEND properties IMPORTED_LOCATION_${each} IMPORTED_SONAME_${each} IMPORTED_IMPLIB_${each})
  endforeach()
  foreach(property ${properties})
    get_target_property(value clkiln::clkiln ${property})
    if(value)
      set_property(TARGET clkiln::c PROPERTY ${property} ${value})
    endif()
  endforeach()
endfunction()

if(NOT TARGET clkiln::c)
  _clkiln_import_c()
endif()
