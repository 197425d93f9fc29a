include(package/clkilnOpenCL.cmake)

clkiln_part(api USES clkiln_opencl_build)
target_include_directories(clkiln_api PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_options(clkiln_api PRIVATE $<$<CONFIG:Release>:-O3>) # A hit in memory is hot code.

# The shared library has its own copy of the C++ runtime and exports C alone, so a C application
# loads no libstdc++, and a C++ one may use whichever it likes.
add_library(clkiln_shared SHARED $<TARGET_OBJECTS:clkiln_api>)
target_link_libraries(clkiln_shared PRIVATE clkiln_opencl_build)
# The static library holds all that it needs of the engine, libsodium and zstd.
set(archives clkiln_opencl_build clkiln_scan clkiln_cl clkiln_engine clkiln_client clkiln_store
             clkiln_settings clkiln_os clkiln_base)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)
list(APPEND archive_files "${CLKILN_sodium_LIBRARY}" "${CLKILN_zstd_LIBRARY}")

if(WIN32)
  clkiln_api_functions(functions)
  clkiln_shape_dll(clkiln_shared clkiln ${functions})
  clkiln_merge_archives(clkiln_static TARGETS clkiln_api ${archives}
                        FILES $<TARGET_FILE:clkiln_api> ${archive_files})
else()
  set(export_map "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  # Its threads and fork handlers may outlive a dlclose.
  target_link_options(clkiln_shared PRIVATE "LINKER:--version-script=${export_map}" LINKER:-z,nodelete)
  clkiln_link_runtime_statically(clkiln_shared)
  set_target_properties(clkiln_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY "${CLKILN_LIBDIR}" LINK_DEPENDS "${export_map}")

  set(inputs $<TARGET_OBJECTS:clkiln_api> ${archive_files})
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/package/WholeObject.cmake")
  add_custom_command(OUTPUT whole.o
    COMMAND "${CMAKE_COMMAND}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
            "-DINPUTS=${inputs}" -DOUTPUT=whole.o -P "${script}"
    DEPENDS clkiln_api ${archives} "${script}" VERBATIM)
  add_library(clkiln_static STATIC "${CMAKE_CURRENT_BINARY_DIR}/whole.o")
endif()
set_target_properties(clkiln_shared PROPERTIES EXPORT_NAME clkiln)
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "c\\+\\+")
list(APPEND runtime m pthread ${CMAKE_DL_LIBS})
target_link_libraries(clkiln_static INTERFACE ${runtime})
set_target_properties(clkiln_static PROPERTIES
  EXPORT_NAME static LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY "${CLKILN_LIBDIR}")

# A project that builds clkiln inside itself may know only C, and then cannot be asked for C++20.
get_directory_property(knows_cxx DIRECTORY "${CMAKE_SOURCE_DIR}" DEFINITION CMAKE_CXX_COMPILER_LOADED)
foreach(target clkiln_shared clkiln_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME clkiln)
  target_include_directories(${target} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${target} INTERFACE clkiln::opencl)
  if(knows_cxx)
    target_compile_features(${target} INTERFACE cxx_std_20)
  endif()
endforeach()
add_library(clkiln::clkiln ALIAS clkiln_shared)
add_library(clkiln::static ALIAS clkiln_static)

# The shared library's file, without what clkiln_shared asks of its users.
add_library(clkiln_c INTERFACE)
target_include_directories(clkiln_c INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(clkiln_c INTERFACE "$<TARGET_LINKER_FILE:clkiln_shared>")
add_dependencies(clkiln_c clkiln_shared)
add_library(clkiln::c ALIAS clkiln_c)

if(CLKILN_INSTALL)
  include(package/Package.cmake)
endif()
