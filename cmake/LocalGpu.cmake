# fpprobe_local_gpu_architecture(VARIABLE)
# Sets VARIABLE to the first GPU's compute capability, such as 90, or to "" without a GPU.
function(fpprobe_local_gpu_architecture variable)
  execute_process(COMMAND nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capability RESULT_VARIABLE status ERROR_QUIET TIMEOUT 30)
  if(status EQUAL 0 AND capability MATCHES "^([0-9]+)\\.([0-9])")
    set(${variable} ${CMAKE_MATCH_1}${CMAKE_MATCH_2} PARENT_SCOPE)
  else()
    set(${variable} "" PARENT_SCOPE)
  endif()
endfunction()
