# What an installation offers to other builds: a CMake package and a pkg-config file. Both still work after a move.
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/StaticRuntime.cmake)

set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(generated ${PROJECT_BINARY_DIR}/package)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ingot)
configure_package_config_file(${templates}/IngotConfig.cmake.in ${generated}/IngotConfig.cmake
                              INSTALL_DESTINATION ${cmake_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(${generated}/IngotConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT IngotTargets NAMESPACE Ingot:: DESTINATION ${cmake_folder})
install(FILES ${generated}/IngotConfig.cmake ${generated}/IngotConfigVersion.cmake ${templates}/IngotAddLibrary.cmake
        DESTINATION ${cmake_folder})

file(RELATIVE_PATH up_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" up_to_prefix ${up_to_prefix})
foreach(folder BINDIR INCLUDEDIR LIBDIR)
  file(RELATIVE_PATH down_to_${folder} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()
configure_file(${templates}/ingot.pc.in ${generated}/ingot.pc @ONLY)
install(FILES ${generated}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A wheel has these among its metadata.
if(NOT SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/licenses TYPE DOC)
endif()

# The same names serve within this build, and in a project that adds it as a subdirectory.
add_executable(Ingot::ingot ALIAS ingot)
add_library(Ingot::runtime ALIAS ingot_runtime)
add_library(Ingot::runtime_static ALIAS ingot_runtime_archive)
include(${templates}/IngotAddLibrary.cmake)
