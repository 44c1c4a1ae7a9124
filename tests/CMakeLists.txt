find_package(GTest REQUIRED)
include(GoogleTest)

# fpprobe_add_test(NAME SOURCES file... [LIBRARIES target...] [LABEL label])
# One GoogleTest program, whose cases CTest lists one by one.
function(fpprobe_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "LABEL" "SOURCES;LIBRARIES")
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE
    fpprobe_options GTest::gmock GTest::gtest_main ${ARG_LIBRARIES})
  target_compile_definitions(${name} PRIVATE
    FPPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FPPROBE_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(NOT ARG_LABEL)
    set(ARG_LABEL cpu)
  endif()
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${ARG_LABEL})
endfunction()

add_subdirectory(support)
add_subdirectory(sass)
add_subdirectory(inject)
add_subdirectory(analyzer)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(analyzer/report)
add_subdirectory(launcher)
add_subdirectory(package)
