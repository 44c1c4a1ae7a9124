# Runs during `cmake --install`.
cmake_policy(VERSION 3.22)

# The driver opens CUDA_INJECTION64_PATH with dlopen, which finds a bare name in a folder such as
# /usr/local/lib only through ldconfig's cache. Refreshes that if the library went into one of its
# folders, and otherwise says how to name the library.
function(fpprobe_tell_loader folder)
  if(NOT "$ENV{DESTDIR}" STREQUAL "")
    return()
  endif()
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  file(REAL_PATH "${folder}" folder)
  find_program(ldconfig ldconfig PATHS /sbin /usr/sbin NO_CACHE)
  # With -N and -X it changes nothing.
  execute_process(COMMAND ${ldconfig} -N -X -v OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "\n/[^:\n]*" searched "\n${listing}")
  foreach(candidate IN LISTS searched)
    string(STRIP "${candidate}" candidate)
    file(REAL_PATH "${candidate}" candidate)
    if(candidate STREQUAL folder)
      execute_process(COMMAND ${ldconfig} RESULT_VARIABLE status ERROR_QUIET)
      if(status EQUAL 0)
        message(STATUS "Ran ldconfig. To record: CUDA_INJECTION64_PATH=libfpprobe.so ./app")
        return()
      endif()
    endif()
  endforeach()
  message(STATUS "To record: CUDA_INJECTION64_PATH=${folder}/libfpprobe.so ./app")
endfunction()
