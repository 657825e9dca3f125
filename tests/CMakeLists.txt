set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)  # tests may link libraries that are never installed

# Registers a Catch2 executable with ctest and ships it in the bundle. Both run it from the project's root.
function(ingot_register_tests name)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 4)  # Catch2's status when every case was skipped
  install(TARGETS ${name} COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS
     ir/*.cpp syntax/*.cpp files/*.cpp frontend/*.cpp passes/*.cpp codegen/*.cpp support/*.cpp)
add_executable(ingot-unit-tests ${unit_tests})
target_link_libraries(ingot-unit-tests PRIVATE ingot_compiler ingot_runtime_static Catch2::Catch2WithMain)
target_compile_options(ingot-unit-tests PRIVATE $<$<CONFIG:Release>:-O1>)  # quicker to build
# Catch2 can read an exception only if the same libstdc++ threw it.
set_target_properties(ingot-unit-tests PROPERTIES INGOT_SHARES_LIBSTDCXX ON)
ingot_register_tests(ingot-unit-tests)

add_subdirectory(emulator)
add_subdirectory(runtime)
add_subdirectory(embedding)

# The fuzzers are a project of their own. Compiling their sources here too keeps them in step, and linted.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(ingot_fuzzer_sources OBJECT ${fuzzer_sources})
target_link_libraries(ingot_fuzzer_sources PRIVATE ingot_compiler)
target_compile_options(ingot_fuzzer_sources PRIVATE $<$<CONFIG:Release>:-O0>)
