find_package(GTest REQUIRED)
include(GoogleTest)

# fpprobe_add_test(NAME SOURCES file... [LIBRARIES target...])
# One GoogleTest program, whose cases CTest lists one by one.
function(fpprobe_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE
    fpprobe_options GTest::gmock GTest::gtest_main ${ARG_LIBRARIES})
  target_compile_definitions(${name} PRIVATE
    FPPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FPPROBE_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cpu)
endfunction()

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
  message(WARNING "No Python with pytest was found, so the tests in Python will be skipped")
endif()

# fpprobe_add_pytest(NAME PATH)
# One test, which runs pytest on a module or a folder, and is skipped if all of that is.
function(fpprobe_add_pytest name path)
  if(FPPROBE_TEST_PYTHON)
    add_test(NAME ${name} COMMAND ${FPPROBE_TEST_PYTHON} -B -m pytest -p no:cacheprovider ${path})
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "pytest is missing")
  endif()
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_home)
  set_tests_properties(${name} PROPERTIES
    LABELS cpu
    ENVIRONMENT "FPPROBE_BUILD_DIR=${PROJECT_BINARY_DIR};CUDA_HOME=${cuda_home}"
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR}
    SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in ;^pytest is missing")
endfunction()

# fpprobe_add_pytest_modules(GROUP)
# The test GROUP.NAME for each test_NAME.py in this folder. Sets GROUP_tests and GROUP_modules.
function(fpprobe_add_pytest_modules group)
  file(GLOB modules CONFIGURE_DEPENDS test_*.py)
  set(names)
  foreach(module IN LISTS modules)
    cmake_path(GET module STEM stem)
    string(REGEX REPLACE "^test_" "${group}." name ${stem})
    fpprobe_add_pytest(${name} ${module})
    list(APPEND names ${name})
  endforeach()
  set(${group}_tests ${names} PARENT_SCOPE)
  set(${group}_modules ${modules} PARENT_SCOPE)
endfunction()

add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(sass)
add_subdirectory(ptx)
add_subdirectory(inject)
add_subdirectory(analyzer)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(analyzer/report)
add_subdirectory(launcher)
add_subdirectory(package)
add_subdirectory(tree)
