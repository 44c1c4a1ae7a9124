find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)
find_library(LZ4_STATIC_LIBRARY liblz4.a REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(fpprobe_ptx STATIC ${sources})
target_link_libraries(fpprobe_ptx
  PUBLIC fpprobe_sass PRIVATE fpprobe_base ${ZSTD_STATIC_LIBRARY} ${LZ4_STATIC_LIBRARY})
# It goes into libfpprobe.so.
set_target_properties(fpprobe_ptx PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(fpprobe_ptx PRIVATE -ffunction-sections -fdata-sections)
fpprobe_install_licences_of(${LZ4_STATIC_LIBRARY})
