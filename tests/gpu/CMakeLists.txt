# One CTest test for each pytest module. README.md says how to run them by hand.

# The first python3 on PATH is the likeliest to have PyTorch; the system's has Debian's pytest.
if(NOT FPPROBE_TEST_PYTHON)
  foreach(python python3 /usr/bin/python3)
    execute_process(COMMAND ${python} -c "import pytest" RESULT_VARIABLE status ERROR_QUIET)
    if(status EQUAL 0)
      set(FPPROBE_TEST_PYTHON ${python} CACHE STRING "A Python 3.11 or later with pytest" FORCE)
      break()
    endif()
  endforeach()
endif()
if(NOT FPPROBE_TEST_PYTHON)
  message(WARNING "No Python with pytest was found, so the GPU tests will be skipped")
endif()

cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_home)
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
  cmake_path(GET module STEM stem)
  string(REGEX REPLACE "^test_" "gpu." name ${stem})
  if(FPPROBE_TEST_PYTHON)
    add_test(NAME ${name} COMMAND ${FPPROBE_TEST_PYTHON} -B -m pytest ${module})
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "pytest is missing")
  endif()
  set_tests_properties(${name} PROPERTIES
    LABELS gpu
    ENVIRONMENT "FPPROBE_BUILD_DIR=${PROJECT_BINARY_DIR};CUDA_HOME=${cuda_home}"
    SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in ;^pytest is missing"
    RESOURCE_LOCK gpu)
  file(STRINGS ${module} marks REGEX "^pytestmark")
  if(marks MATCHES "alone")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  elseif(marks MATCHES "no_gpu")
    set_tests_properties(${name} PROPERTIES LABELS cpu)
  endif()
endforeach()
