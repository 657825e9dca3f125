# The Python package. An ordinary build makes it importable from python/ in the build folder, if it finds nanobind.
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.12 ${required} COMPONENTS Interpreter Development.Module Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.9 CONFIG ${required})
endif()
if(NOT nanobind_FOUND)
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(ingot_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN ingot ${sources})
target_include_directories(ingot_python PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ingot_python SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ingot_python PRIVATE ingot_runtime_static ${CMAKE_DL_LIBS})
# It brings its own C++ library and hides it, so that it loads beside any framework.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(ingot_python PRIVATE -static-libstdc++ LINKER:--version-script=${exports})
set_target_properties(ingot_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

# The package looks for the tool in its own bin/.
file(GLOB modules CONFIGURE_DEPENDS ingot/*.py ingot/*.pyi ingot/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(path IN LISTS modules CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

# In a wheel the package's folder is the prefix of a whole installation.
if(SKBUILD)
  include(Wheel.cmake)
  set(destination DESTINATION .)
else()
  set(destination DESTINATION python/ingot COMPONENT python EXCLUDE_FROM_ALL)
endif()
install(TARGETS ingot_python LIBRARY ${destination})
install(FILES ${modules} ${destination})

if(BUILD_TESTING)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python tests)
endif()
