# The report formats are tested from outside, in one run of pytest so that they share a browser.
# Debian's Selenium belongs to the system's Python, which may not be the first on PATH.
execute_process(COMMAND /usr/bin/python3 -c "import pytest, selenium"
  RESULT_VARIABLE status ERROR_QUIET)
set(python ${FPPROBE_TEST_PYTHON})
if(status EQUAL 0)
  set(python /usr/bin/python3)
endif()
if(NOT python)
  message(WARNING "No Python with pytest was found, so the report formats will not be tested")
  return()
endif()
add_test(NAME analyzer.report_formats
  COMMAND ${python} -B -m pytest -p no:cacheprovider -rs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(analyzer.report_formats PROPERTIES
  LABELS cpu ENVIRONMENT FPPROBE_BUILD_DIR=${PROJECT_BINARY_DIR})
