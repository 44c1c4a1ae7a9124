fpprobe_add_test(base_test SOURCES secrets_test.cc LIBRARIES fpprobe_base)
