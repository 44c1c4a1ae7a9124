# Builds the page's style and script into the analyzer, with the hashes by which its policy admits
# them. The modules are joined into one, main.js last, so a name at the top of a module must be
# unique among them all.
function(fpprobe_embed_browser_files)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB style_files CONFIGURE_DEPENDS ${folder}/browser/*.css)
  file(GLOB script_files CONFIGURE_DEPENDS ${folder}/browser/*.js)
  list(REMOVE_ITEM script_files ${folder}/browser/main.js ${folder}/browser/model.js)
  list(APPEND script_files ${folder}/browser/main.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style_files} ${script_files})
  foreach(kind style script)
    set(text "\n")
    foreach(file IN LISTS ${kind}_files)
      file(READ ${file} contents)
      string(APPEND text "${contents}")
    endforeach()
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" ${kind} "${text}")
    string(SHA256 ${kind}_sha256 "${${kind}}")
  endforeach()
  configure_file(${folder}/browser_files.h.in
    ${PROJECT_BINARY_DIR}/generated/analyzer/report/html/browser_files.h @ONLY)
endfunction()

fpprobe_embed_browser_files()
