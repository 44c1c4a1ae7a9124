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

file(GLOB_RECURSE sample_headers CONFIGURE_DEPENDS *.h)
add_custom_target(fpprobe_samples ALL)

# fpprobe_nvcc(OUTPUT SOURCE [PTX_ONLY] [OBJECTS file...] [flag...])
# nvcc is called directly, since a sample's flags are its subject: the build type and CUDAFLAGS
# must not add to them.
function(fpprobe_nvcc output source)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "PTX_ONLY" "" "OBJECTS")
  set(flags ${ARG_UNPARSED_ARGUMENTS})
  if(NOT "-G" IN_LIST flags)
    list(APPEND flags -lineinfo)
  endif()
  # For the tests, which compile the kernels with other releases too.
  string(JOIN " " recipe ${source} ${flags})
  set_property(DIRECTORY APPEND PROPERTY sample_recipes "${recipe}")
  if(FPPROBE_WERROR)
    list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  set(code sm_${FPPROBE_SAMPLE_ARCHITECTURE})
  if(ARG_PTX_ONLY)
    set(code compute_${FPPROBE_SAMPLE_ARCHITECTURE})
  endif()
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(RELATIVE_PATH output BASE_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_VARIABLE shown)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 -I${PROJECT_SOURCE_DIR} ${flags}
      -gencode=arch=compute_${FPPROBE_SAMPLE_ARCHITECTURE},code=${code}
      -Xcompiler=-Wall,-Wextra,-Wshadow -cudart=shared -Xlinker=-rpath=${CUDAToolkit_LIBRARY_DIR}
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${ARG_OBJECTS} -o ${output}
    DEPENDS ${source} ${ARG_OBJECTS} ${sample_headers}
    COMMENT "Building ${shown}"
    VERBATIM)
endfunction()

# fpprobe_add_sample(NAME [A flag...] [B flag...])
# A sample with a source file of its own.
function(fpprobe_add_sample name)
  cmake_parse_arguments(PARSE_ARGV 1 FLAGS "" "" "A;B")
  string(REPLACE "-" "_" stem ${name})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  fpprobe_nvcc(${folder}/a ${stem}.cu ${FLAGS_A})
  fpprobe_nvcc(${folder}/b ${stem}.cu ${FLAGS_B})
  add_custom_target(sample_${stem} DEPENDS ${folder}/a ${folder}/b)
  add_dependencies(fpprobe_samples sample_${stem})
endfunction()

# fpprobe_add_catalogue_build(FILE-VARIANT [flag...])
# Builds catalogue/FILE.cu, which holds several samples.
function(fpprobe_add_catalogue_build build)
  string(REGEX REPLACE "-.*" "" file ${build})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/catalogue)
  fpprobe_nvcc(${folder}/${build} catalogue/${file}.cu ${ARGN} OBJECTS ${folder}/program.o)
  add_custom_target(catalogue_${build} DEPENDS ${folder}/${build})
  add_dependencies(catalogue_${build} catalogue_program)
endfunction()

# fpprobe_add_catalogue_samples(BUILD_A BUILD_B NAME...)
# NAME/a and NAME/b are links to those builds.
function(fpprobe_add_catalogue_samples a b)
  foreach(name ${ARGN})
    string(REPLACE "-" "_" stem ${name})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ../catalogue/${a} ${folder}/a SYMBOLIC)
    file(CREATE_LINK ../catalogue/${b} ${folder}/b SYMBOLIC)
    add_custom_target(sample_${stem})
    add_dependencies(sample_${stem} catalogue_${a} catalogue_${b})
    add_dependencies(fpprobe_samples sample_${stem})
  endforeach()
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
fpprobe_add_sample(nonfinite-values B -DHALF_SUM)
fpprobe_add_sample(flushed-values B -ftz=true)

fpprobe_nvcc(${CMAKE_CURRENT_BINARY_DIR}/catalogue/program.o catalogue/program.cu -c)
add_custom_target(catalogue_program DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/catalogue/program.o)
foreach(file flags host instructions library memory waiting)
  fpprobe_add_catalogue_build(${file}-default)
endforeach()
foreach(file host instructions library memory waiting)
  fpprobe_add_catalogue_build(${file}-edited -DEDITS=1)
endforeach()
fpprobe_add_catalogue_build(flags-ftz -ftz=true)
fpprobe_add_catalogue_build(flags-unfused -fmad=false)
fpprobe_add_catalogue_build(flags-ndebug -DNDEBUG)
fpprobe_add_catalogue_build(flags-ptx PTX_ONLY)

fpprobe_add_catalogue_samples(flags-ftz flags-default denormal-handling)
fpprobe_add_catalogue_samples(flags-default flags-unfused fma-contraction)
fpprobe_add_catalogue_samples(flags-ndebug flags-default device-asserts)
fpprobe_add_catalogue_samples(flags-default flags-ptx jit-compilation)
fpprobe_add_catalogue_samples(instructions-default instructions-edited
  divergence function-calls integer-math launch-shape loop-unrolling math-slow-path tensor-cores)
fpprobe_add_catalogue_samples(memory-default memory-edited
  atomics bank-conflicts memory-pattern memory-width)
fpprobe_add_catalogue_samples(library-default library-edited kernel-swapped packed-math)
fpprobe_add_catalogue_samples(waiting-default waiting-edited
  barriers cache-misses constant-memory dependency-chains load-imbalance memory-fences pipelining)
fpprobe_add_catalogue_samples(host-default host-edited
  api-calls environment launch-count synchronization transfers)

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
