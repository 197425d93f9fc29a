# `cpack` runs this on the files of the packages, to add what only Debian's policy asks for: a
# compressed man page, and in each package a changelog and a copyright file.

if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

function(compress file)
  execute_process(COMMAND gzip -9n "${file}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${file}.gz" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endfunction()

set(runtime "${CPACK_TEMPORARY_DIRECTORY}/runtime/usr/share")
set(development "${CPACK_TEMPORARY_DIRECTORY}/development/usr/share")

file(GLOB pages "${runtime}/man/*/*")
foreach(page ${pages})
  compress("${page}")
endforeach()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${runtime}/doc/clkiln/changelog" "clkiln (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Version ${CPACK_PACKAGE_VERSION}. See CHANGELOG.md beside this file.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
compress("${runtime}/doc/clkiln/changelog")

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
file(COPY "${runtime}/doc/clkiln/copyright" "${runtime}/doc/clkiln/changelog.gz"
     DESTINATION "${development}/doc/clkiln-dev")
