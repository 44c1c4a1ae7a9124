# Installations and packages of this build are tested from outside, as the launcher is.
if(NOT FPPROBE_TEST_PYTHON)
  message(WARNING "No Python with pytest was found, so installation will not be tested")
  return()
endif()
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module ${modules})
  cmake_path(GET module STEM stem)
  string(REGEX REPLACE "^test_" "package." name ${stem})
  add_test(NAME ${name} COMMAND ${FPPROBE_TEST_PYTHON} -B -m pytest -p no:cacheprovider ${module})
  # Each installation rewrites the build's install_manifest.txt.
  set_tests_properties(${name} PROPERTIES LABELS cpu RESOURCE_LOCK install
    ENVIRONMENT FPPROBE_BUILD_DIR=${PROJECT_BINARY_DIR}
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR}
    SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in ")
endforeach()
