# Each sample is built two ways, as samples/NAME/a and samples/NAME/b; b is the slower.

if(NOT FPPROBE_SAMPLE_ARCHITECTURE)
  include(LocalGpu)
  fpprobe_local_gpu_architecture(architecture)
  if(NOT architecture)
    set(architecture 90)
  endif()
  set(FPPROBE_SAMPLE_ARCHITECTURE ${architecture} CACHE STRING
    "Compute capability to build the samples for; by default the local GPU's, or else 90" FORCE)
endif()

file(GLOB sample_headers CONFIGURE_DEPENDS *.h)
add_custom_target(fpprobe_samples ALL)

# fpprobe_add_sample(NAME [A flag...] [B flag...])
# nvcc is called directly, since a sample's flags are its subject: the build type and CUDAFLAGS
# must not add to them.
function(fpprobe_add_sample name)
  cmake_parse_arguments(PARSE_ARGV 1 FLAGS "" "" "A;B")
  string(REPLACE "-" "_" stem ${name})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${stem}.cu)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  foreach(side a b)
    string(TOUPPER ${side} key)
    set(flags ${FLAGS_${key}})
    if(NOT "-G" IN_LIST flags)
      list(APPEND flags -lineinfo)
    endif()
    if(FPPROBE_WERROR)
      list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
    endif()
    add_custom_command(OUTPUT ${folder}/${side}
      COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 -I${PROJECT_SOURCE_DIR} ${flags}
        -gencode=arch=compute_${FPPROBE_SAMPLE_ARCHITECTURE},code=sm_${FPPROBE_SAMPLE_ARCHITECTURE}
        -Xcompiler=-Wall,-Wextra,-Wshadow -cudart=shared -Xlinker=-rpath=${CUDAToolkit_LIBRARY_DIR}
        ${source} -o ${folder}/${side}
      DEPENDS ${source} ${sample_headers}
      COMMENT "Building sample ${name}/${side}"
      VERBATIM)
  endforeach()
  add_custom_target(sample_${stem} DEPENDS ${folder}/a ${folder}/b)
  add_dependencies(fpprobe_samples sample_${stem})
endfunction()

fpprobe_add_sample(precise-math A --use_fast_math)
fpprobe_add_sample(ftz A -ftz=true)
fpprobe_add_sample(debug-build B -G)
fpprobe_add_sample(occupancy A -maxrregcount=32 B -maxrregcount=64)
fpprobe_add_sample(spills B -maxrregcount=32)
fpprobe_add_sample(fp64-literal B -DDOUBLE_LITERALS)
fpprobe_add_sample(sqrt-same B -DPLAIN_SQRT)
fpprobe_add_sample(sqrt-variants A --use_fast_math)
fpprobe_add_sample(branchless B -DBRANCHLESS)

foreach(side a b)
  set(target sample_host_only_${side})
  add_executable(${target} host_only.cc)
  target_link_libraries(${target} PRIVATE fpprobe_options)
  # Vectorising b would hide its extra work, and how far that goes depends on the compiler.
  target_compile_options(${target} PRIVATE -O3 -g -fno-tree-vectorize)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${side} UNITY_BUILD OFF
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/host-only)
  add_dependencies(fpprobe_samples ${target})
endforeach()
target_compile_definitions(sample_host_only_b PRIVATE BRANCHLESS)
