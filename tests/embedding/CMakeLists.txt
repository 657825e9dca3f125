ingot_add_library(operations operations.ingot TARGET cpu STATIC_RUNTIME)
add_executable(ingot-wrapper-tests wrapper_test.cpp)
target_link_libraries(ingot-wrapper-tests PRIVATE operations Catch2::Catch2WithMain)
target_compile_options(ingot-wrapper-tests PRIVATE -pedantic -Wconversion -Wshadow $<$<CONFIG:Release>:-O0>)
set_target_properties(ingot-wrapper-tests PROPERTIES CXX_STANDARD 17)
add_test(NAME ingot-wrapper-tests COMMAND ingot-wrapper-tests)
install(TARGETS ingot-wrapper-tests COMPONENT tests EXCLUDE_FROM_ALL)

# The tests build the examples against an installation. These are for a GPU host that has no compiler or CMake.
function(add_example name folder graph main)
  cmake_path(SET source NORMALIZE ${PROJECT_SOURCE_DIR}/examples/${folder})
  ingot_add_library(${graph} ${source}/${graph}.ingot TARGET cuda ARCH sm_80)
  add_executable(${name} ${source}/${main})
  target_link_libraries(${name} PRIVATE ${graph} m)
  install(TARGETS ${name} COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

add_example(example-c c rows main.c)
add_example(example-cpp cpp classifier main.cpp)

# The program that test_compatibility.py has in binary form must still compile, too.
ingot_add_library(stored stored/stored.ingot TARGET cpu)
add_library(ingot_stored_program OBJECT stored/main.c)
target_link_libraries(ingot_stored_program PRIVATE stored)

add_library(ingot_nvtx_tool MODULE nvtx_tool.cpp)
target_include_directories(ingot_nvtx_tool SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
install(TARGETS ingot_nvtx_tool DESTINATION lib COMPONENT tests EXCLUDE_FROM_ALL)
