# What goes into libfpprobe.so too, and so may use only the standard library.
add_library(fpprobe_base STATIC command_title.cc library_files.cc secret_names.cc secrets.cc spelling.cc)
target_link_libraries(fpprobe_base PUBLIC fpprobe_options)
set_target_properties(fpprobe_base PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(fpprobe_base PRIVATE -ffunction-sections -fdata-sections)

# What the two programs use to read a command line and to write for people.
if(FPPROBE_BUILD_ANALYZER)
  file(GLOB usage CONFIGURE_DEPENDS usage/*.cc)
  add_library(fpprobe_console STATIC figures.cc page.cc printable.cc progress.cc terminal.cc ${usage})
  target_include_directories(fpprobe_console SYSTEM PUBLIC ${ANALYZER_INCLUDE_DIRS})
  target_link_libraries(fpprobe_console
    PUBLIC fpprobe_options ${program_libraries} Threads::Threads PRIVATE CLI11::CLI11)
endif()
