file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fpprobe_base STATIC ${sources})
target_link_libraries(fpprobe_base PUBLIC fpprobe_options)
# It goes into libfpprobe.so too.
set_target_properties(fpprobe_base PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(fpprobe_base PRIVATE -ffunction-sections -fdata-sections)
