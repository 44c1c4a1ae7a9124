# The report formats are tested from outside, in one run of pytest so that they share a browser.
# Debian's Selenium belongs to the system's Python, which may not be the first on PATH.
execute_process(COMMAND /usr/bin/python3 -c "import pytest, selenium"
  RESULT_VARIABLE status ERROR_QUIET)
if(status EQUAL 0)
  set(FPPROBE_TEST_PYTHON /usr/bin/python3)
endif()
fpprobe_add_pytest(analyzer.report_formats ${CMAKE_CURRENT_SOURCE_DIR})
