add_executable(analyzer_bench main.cc made_up_side.cc)
target_link_libraries(analyzer_bench PRIVATE fpprobe_options fpprobe_proto)
target_compile_definitions(analyzer_bench PRIVATE
  FPPROBE_SAMPLE_TRACES="${PROJECT_SOURCE_DIR}/samples/traces")
