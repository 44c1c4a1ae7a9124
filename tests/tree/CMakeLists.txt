# Checks on the source tree itself, which need no build.
if(FPPROBE_TEST_PYTHON)
  add_test(NAME tree COMMAND ${FPPROBE_TEST_PYTHON} -B -m pytest -p no:cacheprovider
                             ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(tree PROPERTIES LABELS cpu)
endif()
