find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(fpprobe_launcher ${sources})
set_target_properties(fpprobe_launcher PROPERTIES OUTPUT_NAME fpprobe)
target_link_libraries(fpprobe_launcher PRIVATE
  fpprobe_analyzer fpprobe_host_trace CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(fpprobe_launcher SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(fpprobe_launcher PRIVATE FPPROBE_BIN_TO_LIB="${bin_to_lib}")
add_dependencies(fpprobe_launcher fpprobe)
# It starts programs and waits for them, and the optimiser would spend most of its time on CLI11.
target_compile_options(fpprobe_launcher PRIVATE $<$<CONFIG:Release>:-Og>)
fpprobe_install_product(fpprobe_launcher launcher)

# The launcher looks for pytest's plugin beside the library.
foreach(file fpprobe_pytest.py fpprobe_pytest-1.dist-info/METADATA
             fpprobe_pytest-1.dist-info/entry_points.txt)
  configure_file(pytest/${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fpprobe/pytest/${file} COPYONLY)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES pytest/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/fpprobe/pytest/${folder})
endforeach()
