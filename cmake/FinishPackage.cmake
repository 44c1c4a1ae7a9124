# Runs during `cpack`, on the staged files.

# Debian's tools look for compressed man pages, and keep a package's licence on a minimal system
# only under the name `copyright`.
if(CPACK_GENERATOR STREQUAL DEB)
  set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
  file(GLOB pages "${share}/man/man?/*")
  if(pages)
    execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(COPY_FILE "${share}/doc/fpprobe/LICENSE" "${share}/doc/fpprobe/copyright")
endif()

# Whatever the umask of whoever makes the package.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}"
  COMMAND_ERROR_IS_FATAL ANY)
