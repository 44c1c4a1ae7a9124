find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)
find_package(Threads REQUIRED)

# Describes a process and writes a trace. It needs nothing of CUDA, so the launcher links it too.
file(GLOB sources CONFIGURE_DEPENDS host/*.cc trace/*.cc)
add_library(fpprobe_host_trace STATIC ${sources})
target_include_directories(fpprobe_host_trace SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(fpprobe_host_trace PUBLIC
  fpprobe_base fpprobe_field_numbers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(fpprobe_host_trace PRIVATE -ffunction-sections -fdata-sections)
set_target_properties(fpprobe_host_trace PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(NOT FPPROBE_BUILD_LIBRARY)
  return()
endif()

find_path(CUPTI_INCLUDE_DIR cupti.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include
        ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)

# All the rest but the entry points, so that tests can link it.
file(GLOB sources CONFIGURE_DEPENDS */*.cc)
list(FILTER sources EXCLUDE REGEX "/(host|trace)/[^/]*$")
add_library(fpprobe_recorder STATIC ${sources})
target_include_directories(fpprobe_recorder SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(fpprobe_recorder PUBLIC
  fpprobe_host_trace fpprobe_ptx fpprobe_sass ${ZSTD_STATIC_LIBRARY})
target_compile_options(fpprobe_recorder PRIVATE -ffunction-sections -fdata-sections)

# The library is a guest in programs that bring their own libstdc++ and zstd, so it carries its
# own and hides them. It can't be unloaded, as it leaves a thread and callbacks behind.
add_library(fpprobe SHARED entry.cc)
target_link_libraries(fpprobe PRIVATE fpprobe_recorder)
target_link_options(fpprobe PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections,--no-undefined,--as-needed,-z,nodelete)
set_target_properties(fpprobe PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(fpprobe fpprobe_recorder PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

fpprobe_install_product(fpprobe library)
fpprobe_install_licences_of(${ZSTD_STATIC_LIBRARY} ${XXHASH_INCLUDE_DIR}/xxhash.h
  ${PROTOZERO_INCLUDE_DIR}/protozero/varint.hpp)
