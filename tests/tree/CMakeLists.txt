# Checks on the source tree itself, which need no build.
fpprobe_add_pytest(tree ${CMAKE_CURRENT_SOURCE_DIR})
