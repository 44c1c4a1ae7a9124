# What `cmake --install` lays out. Each folder installs its own products with these functions.
# No installed file holds the prefix, so the tree may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(FPPROBE_INSTALL_CMAKEDIR ${CMAKE_INSTALL_LIBDIR}/cmake/fpprobe)

# fpprobe_install_product(TARGET NAME)
# find_package(fpprobe) then has the component NAME and the target fpprobe::NAME.
function(fpprobe_install_product target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT fpprobe_${name})
  install(EXPORT fpprobe_${name} NAMESPACE fpprobe:: DESTINATION ${FPPROBE_INSTALL_CMAKEDIR})
endfunction()

# fpprobe_install_licences_of(FILE...)
# Each FILE is an archive, a header or a script of another project that goes into a product.
function(fpprobe_install_licences_of)
  set_property(GLOBAL APPEND PROPERTY FPPROBE_BORROWED_FILES ${ARGN})
endfunction()

# What the products share. Called last.
function(fpprobe_install_shared_files)
  set(schema_folder ${CMAKE_INSTALL_DATADIR}/fpprobe)
  install(FILES proto/fpprobe.proto DESTINATION ${schema_folder})

  configure_package_config_file(cmake/fpprobeConfig.cmake.in fpprobeConfig.cmake
    INSTALL_DESTINATION ${FPPROBE_INSTALL_CMAKEDIR} PATH_VARS schema_folder
    NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
  write_basic_package_version_file(fpprobeConfigVersion.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(FILES cmake/FpprobeTests.cmake ${PROJECT_BINARY_DIR}/fpprobeConfig.cmake
                ${PROJECT_BINARY_DIR}/fpprobeConfigVersion.cmake
    DESTINATION ${FPPROBE_INSTALL_CMAKEDIR})

  install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
  # The README's example, so that there is something to try without a GPU.
  install(DIRECTORY samples/traces/precise-math DESTINATION ${CMAKE_INSTALL_DOCDIR}/samples/traces)

  # The system's copy stands for the compiler's runtime, which is linked in from an archive.
  find_library(FPPROBE_CXX_RUNTIME libstdc++.so.6)
  mark_as_advanced(FPPROBE_CXX_RUNTIME)
  get_property(borrowed GLOBAL PROPERTY FPPROBE_BORROWED_FILES)
  install(CODE "
    include([[${PROJECT_SOURCE_DIR}/cmake/CopyLicences.cmake]])
    fpprobe_copy_licences([[${CMAKE_INSTALL_DOCDIR}/licences]] [[${borrowed};${FPPROBE_CXX_RUNTIME}]])")

  if(FPPROBE_BUILD_LIBRARY)
    install(CODE "
      include([[${PROJECT_SOURCE_DIR}/cmake/TellLoader.cmake]])
      fpprobe_tell_loader([[${CMAKE_INSTALL_LIBDIR}]])")
  endif()
endfunction()
