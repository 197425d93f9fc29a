# The version script gives each function the version that the loaders give it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS functions.inc)
file(STRINGS functions.inc functions REGEX "^CLKILN_EXPORT")
set(script "")
set(parent "")
set(rest "local: *;")
foreach(version 1.0 1.1 1.2 2.0 2.1 2.2 3.0 3.1)
  set(names ${functions})
  list(FILTER names INCLUDE REGEX "\"${version}\"")
  list(TRANSFORM names REPLACE ".*, (cl[A-Za-z0-9]+),.*" "\\1")
  string(APPEND script "OPENCL_${version} { global: ${names}; ${rest} } ${parent};\n")
  set(parent OPENCL_${version})
  set(rest "")
endforeach()
file(CONFIGURE OUTPUT exports.map CONTENT "@script@" @ONLY)

add_library(clkiln_shim MODULE exports.cpp stack.cpp)
target_link_libraries(clkiln_shim PRIVATE clkiln_cl)
target_link_options(clkiln_shim PRIVATE LINKER:-soname,libOpenCL.so.1)
set_target_properties(clkiln_shim PROPERTIES OUTPUT_NAME clkiln-shim)
clkiln_shape_guest(clkiln_shim "${CMAKE_CURRENT_BINARY_DIR}/exports.map" clkiln/shim)

# An empty library that answers to libOpenCL.so, and leads to the shim. Python's module loads both,
# since a process that is running cannot change its search path.
file(CONFIGURE OUTPUT alias.c CONTENT "typedef int nothing;\n")
add_library(clkiln_shim_alias MODULE "${CMAKE_CURRENT_BINARY_DIR}/alias.c")
target_link_libraries(clkiln_shim_alias PRIVATE -Wl,--no-as-needed "$<TARGET_FILE:clkiln_shim>")
target_link_options(clkiln_shim_alias PRIVATE LINKER:-soname,libOpenCL.so)
add_dependencies(clkiln_shim_alias clkiln_shim)
set_target_properties(clkiln_shim_alias PROPERTIES OUTPUT_NAME clkiln-shim-alias SKIP_BUILD_RPATH ON
                      LIBRARY_OUTPUT_DIRECTORY "${CLKILN_LIBDIR}/clkiln/shim")
if(CLKILN_INSTALL)
  install(TARGETS clkiln_shim_alias LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/clkiln/shim"
          COMPONENT python)
endif()

file(MAKE_DIRECTORY "${CLKILN_LIBDIR}/clkiln/shim")
foreach(name libOpenCL.so.1 libOpenCL.so)
  file(CREATE_LINK libclkiln-shim.so "${CLKILN_LIBDIR}/clkiln/shim/${name}" SYMBOLIC)
  if(CLKILN_INSTALL)
    install(FILES "${CLKILN_LIBDIR}/clkiln/shim/${name}"
            DESTINATION "${CMAKE_INSTALL_LIBDIR}/clkiln/shim")
  endif()
endforeach()
