# The toolkit's disassembler is the oracle. Not every installation has it, or cuobjdump.
foreach(tool nvdisasm cuobjdump)
  string(TOUPPER ${tool} key)
  find_program(FPPROBE_${key} ${tool} HINTS ${PROJECT_SOURCE_DIR}/.tools/bin ${CUDAToolkit_BIN_DIR})
endforeach()

execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code
  OUTPUT_VARIABLE listed COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" architectures "${listed}")
list(FILTER architectures INCLUDE REGEX "^(7[5-9]|[89].|1[01].|12[01])$")
list(SORT architectures COMPARE NATURAL)
list(GET architectures 0 oldest)
list(GET architectures -1 newest)

# Compiles kernels/SOURCE.cu to SOURCE-BUILD-sm_NN.cubin, through one PTX file.
# Reads its caller's `nvcc` and `folder`, and adds to its `cubins`.
function(fpprobe_add_test_cubins source build)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "FLAGS;ARCHITECTURES")
  set(stem ${folder}/${source}-${build})
  set(input ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source}.cu)
  set(outputs)
  set(commands)
  foreach(architecture IN LISTS ARG_ARCHITECTURES)
    list(APPEND outputs ${stem}-sm_${architecture}.cubin)
    list(APPEND commands COMMAND ${nvcc} ${ARG_FLAGS} -cubin
      -arch=sm_${architecture} ${stem}.ptx -o ${stem}-sm_${architecture}.cubin)
  endforeach()
  list(GET ARG_ARCHITECTURES 0 first)
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${nvcc} ${ARG_FLAGS} -ptx -arch=compute_${first} ${input}
      -o ${stem}.ptx
    ${commands}
    DEPENDS ${input} COMMENT "Compiling test kernels ${source}-${build}" VERBATIM)
  set(cubins ${cubins} ${outputs} PARENT_SCOPE)
endfunction()

function(fpprobe_add_test_cubin_set target nvcc folder architectures spread)
  file(MAKE_DIRECTORY ${folder})
  set(cubins)
  fpprobe_add_test_cubins(math default ARCHITECTURES ${architectures})
  fpprobe_add_test_cubins(math ftz FLAGS -ftz=true ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(math approximate FLAGS -prec-div=false -prec-sqrt=false
    ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(math fast FLAGS --use_fast_math ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(math relocatable FLAGS -rdc=true ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(math debug FLAGS -G ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(structure default FLAGS -lineinfo ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(structure debug FLAGS -G ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(linkage default ARCHITECTURES 90)
  fpprobe_add_test_cubins(linkage debug FLAGS -G ARCHITECTURES 90)
  fpprobe_add_test_cubins(caching default ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(caching uncached FLAGS -Xptxas -dlcm=cg ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(stalls default ARCHITECTURES ${spread})
  # The others come from the oldest architecture's PTX, which has no cp.async.
  fpprobe_add_test_cubins(stalls copying ARCHITECTURES 90)
  fpprobe_add_test_cubins(values default ARCHITECTURES 90)
  fpprobe_add_test_cubins(waiting default ARCHITECTURES ${spread})
  fpprobe_add_test_cubins(register_split default ARCHITECTURES 90a)
  add_custom_target(${target} DEPENDS ${cubins})
  set_target_properties(${target} PROPERTIES CUBIN_FOLDER ${folder})
endfunction()

set(spread ${oldest} 90 ${newest})
list(REMOVE_DUPLICATES spread)
set(cubin_folder ${CMAKE_CURRENT_BINARY_DIR}/cubins)
fpprobe_add_test_cubin_set(sass_test_cubins ${CUDAToolkit_NVCC_EXECUTABLE} ${cubin_folder}
  "${architectures}" "${spread}")

find_package(PkgConfig REQUIRED)
pkg_check_modules(SASS_TEST REQUIRED IMPORTED_TARGET re2 absl_strings)

file(GLOB sources CONFIGURE_DEPENDS *.cc oracle/*.cc probes/*.cc sampling/*.cc)
fpprobe_add_test(sass_test SOURCES ${sources}
  LIBRARIES fpprobe_sass fpprobe_test_support PkgConfig::SASS_TEST)
add_dependencies(sass_test sass_test_cubins)
target_include_directories(sass_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
string(JOIN "," architecture_list ${architectures})
target_compile_definitions(sass_test PRIVATE
  FPPROBE_TEST_CUBINS="${cubin_folder}"
  FPPROBE_ARCHITECTURES=${architecture_list}
  FPPROBE_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}"
  FPPROBE_NVDISASM="${FPPROBE_NVDISASM}"
  FPPROBE_CUOBJDUMP="${FPPROBE_CUOBJDUMP}"
  FPPROBE_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

# The same tests on what other compilers make. scripts/setup --test installs the default.
set(FPPROBE_TEST_COMPILERS 12.4 CACHE STRING "Releases from scripts/fetch-cuda --compiler")
set(FPPROBE_TEST_COMPILER_ARCHITECTURES 90 CACHE STRING "What to compile for with those")
foreach(release IN LISTS FPPROBE_TEST_COMPILERS)
  set(nvcc ${PROJECT_SOURCE_DIR}/.tools/cuda-${release}/bin/nvcc)
  if(NOT EXISTS ${nvcc} AND NOT DEFINED ENV{CI})
    message(STATUS "Not testing the cubins of CUDA ${release}: scripts/fetch-cuda installs it")
    continue()
  endif()
  fpprobe_add_test_cubin_set(sass_test_cubins_${release} ${nvcc} ${cubin_folder}-${release}
    "${FPPROBE_TEST_COMPILER_ARCHITECTURES}" "${FPPROBE_TEST_COMPILER_ARCHITECTURES}")
  set_target_properties(sass_test_cubins_${release} PROPERTIES EXCLUDE_FROM_ALL OFF)
  # For sm_90, the ptxas of CUDA 12.4 leaves a plain load as it is under -dlcm=cg.
  add_test(NAME sass_test.cuda_${release} COMMAND sass_test
    --gtest_filter=-*Libraries:*EveryArchitecture:*AnotherArchitecture*:Occupancy*:*Damaged*:*Scrambled*:*Dlcm*)
  set_tests_properties(sass_test.cuda_${release} PROPERTIES
    LABELS cpu ENVIRONMENT FPPROBE_TEST_CUBINS=${cubin_folder}-${release})
endforeach()
