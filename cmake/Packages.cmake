# What `cpack` makes of a build: a tarball and a .deb. scripts/package runs it on a portable build.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_VENDOR fpprobe)
set(CPACK_PACKAGE_CONTACT fpprobe CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "\
Records unmodified CUDA programs, compares two runs, and names the cause of a
slowdown with its share of the lost time, its source line and its fix.")
set(CPACK_PACKAGE_FILE_NAME fpprobe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/FinishPackage.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
if(NOT CPACK_DEBIAN_PACKAGE_DEPENDS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
