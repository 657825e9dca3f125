file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot-runtime-tests ${sources})
target_include_directories(ingot-runtime-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ingot-runtime-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ingot-runtime-tests PRIVATE ingot_runtime_static Catch2::Catch2WithMain)
target_link_options(ingot-runtime-tests PRIVATE LINKER:--wrap=_Znwm,--wrap=_ZdlPv,--wrap=_ZdlPvm)  # see heap.h
target_compile_options(ingot-runtime-tests PRIVATE $<$<CONFIG:Release>:-O0>)  # quicker to build
set_source_files_properties(heap.cpp matrices.cpp numbers.cpp PROPERTIES COMPILE_OPTIONS -O2)  # but these are hot
add_dependencies(ingot-runtime-tests ingot-emulated)
ingot_register_tests(ingot-runtime-tests)

add_test(NAME ingot-runtime-tests-emulated COMMAND ingot-runtime-tests)
set_tests_properties(ingot-runtime-tests-emulated PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:ingot_emulated_cuda>
                     FAIL_REGULAR_EXPRESSION SKIPPED)

if(INGOT_SANITIZE)
  # Shared libraries would call this program's own copies of C++ templates, whose allocations are made to fail.
  file(CONFIGURE OUTPUT private.map CONTENT "{ local: _ZN*; _ZSt*; };")
  target_link_options(ingot-runtime-tests PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/private.map)
else()
  add_subdirectory(sanitized)  # ThreadSanitizer works only alone
endif()
