fpprobe_add_test(base_test SOURCES library_files_test.cc secrets_test.cc LIBRARIES fpprobe_base)
