# One CTest test for each pytest module. README.md says how to run them by hand.

fpprobe_add_pytest_modules(gpu)
foreach(name module IN ZIP_LISTS gpu_tests gpu_modules)
  set_tests_properties(${name} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  file(STRINGS ${module} marks REGEX "^pytestmark")
  if(marks MATCHES "alone")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  elseif(marks MATCHES "no_gpu")
    set_tests_properties(${name} PROPERTIES LABELS cpu)
  endif()
endforeach()
