add_library(ptx_test_toolkit STATIC toolkit.cc)
target_link_libraries(ptx_test_toolkit PUBLIC fpprobe_ptx fpprobe_test_support)
target_compile_definitions(ptx_test_toolkit PRIVATE
  FPPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FPPROBE_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
fpprobe_add_test(ptx_test SOURCES ${sources} interpreter.cc LIBRARIES ptx_test_toolkit)
add_dependencies(ptx_test fpprobe_samples)
get_directory_property(architectures DIRECTORY ../sass DEFINITION architecture_list)
get_directory_property(recipes DIRECTORY ../../samples sample_recipes)
string(JOIN "," recipes ${recipes})
target_compile_definitions(ptx_test PRIVATE FPPROBE_SAMPLE_RECIPES="${recipes}"
  FPPROBE_ARCHITECTURES=${architectures} FPPROBE_CUOBJDUMP="${FPPROBE_CUOBJDUMP}")

# The tests that compare with nvcc, for the other releases that tests/sass lists.
foreach(release IN LISTS FPPROBE_TEST_COMPILERS)
  if(TARGET sass_test_cubins_${release})
    add_test(NAME ptx_test.cuda_${release} COMMAND ptx_test --gtest_filter=Nvcc*)
    set_tests_properties(ptx_test.cuda_${release} PROPERTIES LABELS cpu
      ENVIRONMENT FPPROBE_TEST_NVCC=${PROJECT_SOURCE_DIR}/.tools/cuda-${release}/bin/nvcc)
  endif()
endforeach()
