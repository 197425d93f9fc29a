# LD_PRELOAD names preload/$PLATFORM/libclkiln-preload.so, so that a 32-bit program finds an empty
# library of its own kind. For one of another kind, the dynamic linker would print an error.

# It goes into every program, so it needs no sanitizer's runtime, and its tail call is a jump.
set_directory_properties(PROPERTIES LINK_OPTIONS "" COMPILE_OPTIONS "-Wall;-Wextra;-O2")

set(platforms aarch64)
set(dlsym_version GLIBC_2.17)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(platforms x86_64 haswell xeon_phi)
  set(dlsym_version GLIBC_2.2.5)
endif()

# Builds into the folder of the first platform, and links the others to it.
function(clkiln_place_preload target first)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME clkiln-preload
                        LIBRARY_OUTPUT_DIRECTORY "${CLKILN_LIBDIR}/clkiln/preload/${first}")
  set(destination "${CMAKE_INSTALL_LIBDIR}/clkiln/preload")
  if(CLKILN_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION "${destination}/${first}")
  endif()
  foreach(other ${ARGN})
    set(link "${CLKILN_LIBDIR}/clkiln/preload/${other}/libclkiln-preload.so")
    file(MAKE_DIRECTORY "${CLKILN_LIBDIR}/clkiln/preload/${other}")
    file(CREATE_LINK ../${first}/libclkiln-preload.so "${link}" SYMBOLIC)
    if(CLKILN_INSTALL)
      install(FILES "${link}" DESTINATION "${destination}/${other}")
    endif()
  endforeach()
endfunction()

add_library(clkiln_preload MODULE preload.c)
target_compile_definitions(clkiln_preload PRIVATE CLKILN_DLSYM_VERSION="${dlsym_version}")
# A glibc before 2.34 has the functions there.
target_link_libraries(clkiln_preload PRIVATE -Wl,--no-as-needed -l:libdl.so.2)
target_link_options(clkiln_preload PRIVATE LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(clkiln_preload PROPERTIES UNITY_BUILD OFF)
clkiln_place_preload(clkiln_preload ${platforms})

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
  add_library(clkiln_preload_32 MODULE "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
  target_compile_options(clkiln_preload_32 PRIVATE -m32 -ffreestanding)
  target_link_options(clkiln_preload_32 PRIVATE -m32 -nostdlib)
  clkiln_place_preload(clkiln_preload_32 i686 i586)
endif()
