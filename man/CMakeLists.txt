# The programs write their own pages, from the text of their --help.

function(fpprobe_add_man_page name target)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.1)
  add_custom_command(OUTPUT ${page} COMMAND ${target} --help-man > ${page} DEPENDS ${target}
                     COMMENT "Writing the man page of ${name}" VERBATIM)
  add_custom_target(man_${name} ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()

if(TARGET fpprobe-analyze)
  fpprobe_add_man_page(fpprobe-analyze fpprobe-analyze)
endif()
if(TARGET fpprobe_launcher)
  fpprobe_add_man_page(fpprobe fpprobe_launcher)
endif()
if(TARGET fpprobe)
  install(FILES libfpprobe.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
endif()
