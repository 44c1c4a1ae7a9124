get_target_property(cubin_folder sass_test_cubins CUBIN_FOLDER)

add_library(fuzz_machine_code STATIC machine_code.cc seeds.cc)
target_link_libraries(fuzz_machine_code PUBLIC fpprobe_sass fpprobe_test_support)
target_compile_definitions(fuzz_machine_code PUBLIC FPPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PRIVATE FPPROBE_TEST_CUBINS="${cubin_folder}")
add_dependencies(fuzz_machine_code sass_test_cubins)

add_library(fuzz_ptx STATIC ptx.cc)
target_link_libraries(fuzz_ptx PUBLIC fpprobe_ptx ptx_test_toolkit)

find_package(nlohmann_json REQUIRED)
add_library(fuzz_trace STATIC trace.cc trace_edits.cc trace_seeds.cc)
target_link_libraries(fuzz_trace PUBLIC fuzz_machine_code fpprobe_analyzer
  PRIVATE nlohmann_json::nlohmann_json)

fpprobe_add_test(mutation_test SOURCES mutation_test.cc LIBRARIES fuzz_ptx fuzz_trace)

# These link only with Clang. scripts/fuzz builds them.
function(fpprobe_add_fuzzer function seeds library)
  add_executable(fuzz-${function} EXCLUDE_FROM_ALL fuzzer.cc)
  target_link_libraries(fuzz-${function} PRIVATE ${library})
  target_link_options(fuzz-${function} PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz-${function} PRIVATE
    FPPROBE_FUZZ_TARGET=${function} FPPROBE_FUZZ_SEEDS=${seeds})
endfunction()
fpprobe_add_fuzzer(ReadCubin CubinSeeds fuzz_machine_code)
fpprobe_add_fuzzer(DecodeCode CodeSeeds fuzz_machine_code)
fpprobe_add_fuzzer(RewriteCubin RewriteSeeds fuzz_machine_code)
fpprobe_add_fuzzer(EditPtx PtxSeeds fuzz_ptx)
fpprobe_add_fuzzer(AnalyzeTrace TraceSeeds fuzz_trace)
target_compile_definitions(fuzz-AnalyzeTrace PRIVATE FPPROBE_FUZZ_TRACES)
