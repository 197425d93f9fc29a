find_library(CLKILN_LIBC_NONSHARED libc_nonshared.a)

# A library that is loaded into applications: it exports what `exports` lists, and stays loaded,
# since the driver and other threads may hold its functions to the end.
function(clkiln_shape_guest target exports folder)
  clkiln_link_runtime_statically(${target})
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
  # Symbols are looked up faster all at once, and their table can then be read-only.
  target_link_options(${target} PRIVATE LINKER:-z,now)
  # glibc's libc.so is a script that also names the dynamic linker, for thread-local storage. Name
  # its other two parts alone: the linker is in every process, so nothing needs to ask for it.
  if(CLKILN_LIBC_NONSHARED AND NOT CLKILN_SANITIZE)
    target_link_options(${target} PRIVATE -nolibc)
    set(CMAKE_CXX_STANDARD_LIBRARIES
        "${CMAKE_CXX_STANDARD_LIBRARIES} -l:libc.so.6 -l:libc_nonshared.a" PARENT_SCOPE)
  endif()
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS "${exports}"
    LIBRARY_OUTPUT_DIRECTORY "${CLKILN_LIBDIR}/${folder}")
  if(CLKILN_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/${folder}")
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(clkiln_layer MODULE ${sources})
target_link_libraries(clkiln_layer PRIVATE clkiln_opencl_build)
if(WIN32)
  file(STRINGS exports.map functions REGEX "^ *cl")
  string(REGEX MATCHALL "cl[A-Za-z]+" functions "${functions}")
  clkiln_shape_dll(clkiln_layer clkiln-layer ${functions})
  if(CLKILN_INSTALL)
    install(TARGETS clkiln_layer LIBRARY DESTINATION "${CMAKE_INSTALL_BINDIR}")
  endif()
  return()
endif()
set_target_properties(clkiln_layer PROPERTIES OUTPUT_NAME clkiln-layer)
clkiln_shape_guest(clkiln_layer "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" clkiln)

add_subdirectory(shim)
