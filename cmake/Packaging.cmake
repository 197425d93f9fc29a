# The documents that are installed, and what scripts/package has `cpack` make.
#
# The components are `runtime`, `development` (headers, the static library, CMake and pkg-config
# files), `licenses` (the texts that Debian has in common) and `python` (what only the module loads).

set(documents "${PROJECT_BINARY_DIR}/documents")

file(GLOB manual CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.*")
install(FILES ${manual} DESTINATION "${CMAKE_INSTALL_DOCDIR}/docs")
install(DIRECTORY docs/dev DESTINATION "${CMAKE_INSTALL_DOCDIR}/docs")
install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DOCDIR}" OPTIONAL)

clkiln_write_notices("${documents}")
install(FILES "${documents}/copyright" DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY "${documents}/licenses" DESTINATION "${CMAKE_INSTALL_DOCDIR}" COMPONENT licenses)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The clkiln project <clkiln@example.org>"
    CACHE STRING "The packages' maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_VENDOR "The clkiln project")
string(TOLOWER "clkiln-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# An archive is one whole installation. Only the Debian packages go by components.
set(CPACK_COMPONENTS_ALL runtime development)
include("${CMAKE_CURRENT_LIST_DIR}/debian/Debian.cmake")

include(CPack)
