# Libraries are linked statically where the system has their archives, so that the executable can
# be copied to a machine that lacks them.
find_package(PkgConfig REQUIRED)
pkg_check_modules(ANALYZER REQUIRED absl_statusor absl_str_format re2 libzstd)
set(libraries)
foreach(name IN LISTS ANALYZER_STATIC_LIBRARIES ITEMS iberty dw elf z zstd bz2 lzma)
  if(name MATCHES "^(absl_.*|re2|zstd|iberty|dw|elf|z|bz2|lzma)$")
    find_library(FPPROBE_LIBRARY_${name} NAMES lib${name}.a ${name}
                 HINTS ${ANALYZER_LIBRARY_DIRS} REQUIRED)
    mark_as_advanced(FPPROBE_LIBRARY_${name})
    list(APPEND libraries ${FPPROBE_LIBRARY_${name}})
  endif()
endforeach()
find_path(PROTOZERO_INCLUDE_DIR protozero/varint.hpp REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

include(report/html/browser_files.cmake)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)
add_library(fpprobe_analyzer STATIC ${sources})
target_include_directories(fpprobe_analyzer SYSTEM PUBLIC ${ANALYZER_INCLUDE_DIRS}
  PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(fpprobe_analyzer
  PUBLIC fpprobe_base fpprobe_sass fpprobe_proto ${libraries} Threads::Threads
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(fpprobe-analyze main.cc)
target_link_libraries(fpprobe-analyze PRIVATE fpprobe_analyzer)

fpprobe_install_product(fpprobe-analyze analyzer)
fpprobe_install_licences_of(${libraries} ${PROTOZERO_INCLUDE_DIR}/protozero/varint.hpp
  ${CLI11_CONFIG} ${nlohmann_json_CONFIG})
