# The launcher is tested from outside, with pytest, on tests/inject's made-up driver.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/suites)
add_library(made_up_work SHARED suites/made_up_work.cc)
target_link_libraries(made_up_work PRIVATE fake_cuda)
add_dependencies(made_up_work sass_test_cubins)
get_target_property(cubin_folder sass_test_cubins CUBIN_FOLDER)
target_compile_definitions(made_up_work PRIVATE
  FPPROBE_TEST_CUBIN="${cubin_folder}/structure-default-sm_90.cubin")
add_executable(made_up_program suites/made_up_program.cc)
add_executable(made_up_google_tests suites/made_up_google_tests.cc)
target_link_libraries(made_up_program PRIVATE fpprobe_options made_up_work)
target_link_libraries(made_up_google_tests PRIVATE fpprobe_options made_up_work GTest::gtest_main)
target_compile_options(made_up_google_tests PRIVATE -O0)
set_target_properties(made_up_work made_up_program made_up_google_tests PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})

fpprobe_add_pytest_modules(launcher)
