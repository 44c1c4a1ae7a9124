find_package(Threads REQUIRED)

# A made-up driver and CUPTI in one library, and a program that uses them, so that the recorder
# can be tested without a GPU. The recorder looks for the driver under its real name.
add_library(fake_cuda SHARED fake/driver.cc fake/cupti.cc fake/counters.cc fake/tsan_locks.cc
  fake/twin_support.cc fake/rare_calls.cc fake/graphs.cc)
target_link_libraries(fake_cuda PUBLIC fpprobe_options PRIVATE fpprobe_sass)
target_include_directories(fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
target_link_libraries(fake_cuda PRIVATE ${CMAKE_DL_LIBS})
add_executable(fake_host fake/host.cc)
target_link_libraries(fake_host PRIVATE fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
add_library(fake_nvml SHARED fake/nvml.cc)
target_link_libraries(fake_nvml PRIVATE fake_cuda)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
# Another NVTX tool, as a library and linked into the program.
add_library(fake_nvtx_tool SHARED fake/nvtx_tool.cc)
add_executable(fake_nvtx_host fake/nvtx_tool.cc)
target_compile_definitions(fake_nvtx_host PRIVATE FAKE_LINKED_TOOL)
target_link_libraries(fake_nvtx_tool PRIVATE fake_cuda)
target_link_libraries(fake_nvtx_host PRIVATE fake_cuda ${CMAKE_DL_LIBS})
add_library(fake_runtimes SHARED fake/runtimes.cc)
add_library(fake_meter SHARED fake/meter.cc)
target_link_libraries(fake_meter PRIVATE ${CMAKE_DL_LIBS})
add_library(fake_blas SHARED fake/blas.cc)
target_link_libraries(fake_blas PRIVATE fake_cuda)
add_library(fake_torch SHARED fake/torch.cc)
set_target_properties(fake_torch PROPERTIES OUTPUT_NAME torch_cpu)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(fake_cuda fake_host fake_nvml fake_nvtx_tool fake_nvtx_host fake_runtimes
  fake_meter fake_blas fake_torch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake)

add_library(fake_later_cupti SHARED fake/later_cupti.cc)
target_link_libraries(fake_later_cupti PRIVATE fake_cuda)
# That makes the soname the version of each symbol. ld.lld lacks the option.
target_link_options(fake_later_cupti PRIVATE -fuse-ld=bfd LINKER:--default-symver,--no-as-needed)
set_target_properties(fake_later_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake/later)

set(nested_cubin ${CMAKE_CURRENT_BINARY_DIR}/fake/nested.cubin)
add_custom_command(OUTPUT ${nested_cubin}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -rdc=true -cubin -arch=sm_90
    ${CMAKE_CURRENT_SOURCE_DIR}/fake/nested.cu -o ${nested_cubin}
  DEPENDS fake/nested.cu VERBATIM)
add_custom_target(fake_nested_cubin DEPENDS ${nested_cubin})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
fpprobe_add_test(inject_test SOURCES ${sources}
  LIBRARIES fpprobe_recorder fpprobe_proto fpprobe_test_support)
add_dependencies(inject_test fpprobe fake_host fake_nvml fake_nvtx_tool fake_nvtx_host
  fake_meter fake_blas fake_runtimes fake_torch fake_later_cupti fake_nested_cubin sass_test_cubins)
get_target_property(cubin_folder sass_test_cubins CUBIN_FOLDER)
target_compile_definitions(inject_test PRIVATE
  FPPROBE_LIBRARY="$<TARGET_FILE:fpprobe>"
  FPPROBE_FAKE_CUDA="$<TARGET_FILE:fake_cuda>"
  FPPROBE_FAKE_FOLDER="$<TARGET_FILE_DIR:fake_cuda>"
  FPPROBE_FAKE_HOST="$<TARGET_FILE:fake_host>"
  FPPROBE_TEST_CUBIN="${cubin_folder}/structure-default-sm_90.cubin"
  FPPROBE_PROTOC="${Protobuf_PROTOC_EXECUTABLE}"
  FPPROBE_READELF="${CMAKE_READELF}")

# The oldest and the newest CUDA that the library must meet. scripts/setup --test installs both.
function(fpprobe_add_cupti_check name)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
  add_test(NAME cupti_headers.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-cupti --toolkit ${toolkit} ${ARGN})
  set_tests_properties(cupti_headers.${name} PROPERTIES LABELS cpu)
  if(NOT DEFINED ENV{CI})
    set_tests_properties(cupti_headers.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "has no cupti.h")
  endif()
endfunction()
fpprobe_add_cupti_check(oldest ${PROJECT_SOURCE_DIR}/.tools/cuda-12.1 --compile ${PROJECT_BINARY_DIR})
fpprobe_add_cupti_check(newest ${PROJECT_SOURCE_DIR}/.tools/cuda-13.2)
fpprobe_add_cupti_check(made_up ${CMAKE_CURRENT_SOURCE_DIR}/made_up_release)
set_tests_properties(cupti_headers.made_up PROPERTIES
  PASS_REGULAR_EXPRESSION "Kernel9.clusterZ is unsigned int at 188, not unsigned int at 184")
