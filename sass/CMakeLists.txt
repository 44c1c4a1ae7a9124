file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(fpprobe_sass STATIC ${sources})
target_link_libraries(fpprobe_sass PUBLIC fpprobe_options)
# It goes into libfpprobe.so too.
set_target_properties(fpprobe_sass PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(fpprobe_sass PRIVATE -ffunction-sections -fdata-sections)
