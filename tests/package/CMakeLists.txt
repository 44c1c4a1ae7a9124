# Installations and packages of this build are tested from outside, as the launcher is.
fpprobe_add_pytest_modules(package)
set_tests_properties(package.on_gpu PROPERTIES LABELS gpu)
# Each installation rewrites the build's install_manifest.txt.
set_tests_properties(${package_tests} PROPERTIES RESOURCE_LOCK install)
