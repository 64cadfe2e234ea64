# cmake --install, and cpack: the headers, the CMake package, the manual and, if they are built, the program and the C interface.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/drrec)
configure_package_config_file(cmake/drrecConfig.cmake.in drrecConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# A later release keeps what the manual shows, or CHANGELOG.md gives the upgrade step.
write_basic_package_version_file(drrecConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/drrec TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/drrecConfig.cmake ${PROJECT_BINARY_DIR}/drrecConfigVersion.cmake
  cmake/interfaces.cmake src/serving.cpp src/training.cpp DESTINATION ${package_folder})
install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/drrec)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/drrec)
if(TARGET drrec_cli)
  install(TARGETS drrec_cli)
endif()
if(TARGET drrec_c)
  install(TARGETS drrec_c OPTIONAL)
  install(FILES c/drrec.h TYPE INCLUDE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
