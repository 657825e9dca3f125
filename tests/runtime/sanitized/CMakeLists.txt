# The runtime once more, under ThreadSanitizer. Many kernels randomise addresses more widely than it can bear.
find_program(SETARCH setarch)
set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe)

if(NOT DEFINED INGOT_HAS_THREAD_SANITIZER)
  try_compile(is_built SOURCE_FROM_CONTENT probe.cpp "int main() {}" NO_CACHE
              COMPILE_DEFINITIONS -fsanitize=thread LINK_OPTIONS -fsanitize=thread COPY_FILE ${probe})
  set(INGOT_HAS_THREAD_SANITIZER ${is_built} CACHE INTERNAL "")
endif()

set(status "not built")
if(INGOT_HAS_THREAD_SANITIZER)
  set(launcher ${SETARCH} ${CMAKE_HOST_SYSTEM_PROCESSOR} -R)
  execute_process(COMMAND ${launcher} ${probe} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(launcher)
    execute_process(COMMAND ${probe} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  endif()
endif()
if(NOT status EQUAL 0)
  add_test(NAME ingot-runtime-races COMMAND ${CMAKE_COMMAND} -E echo "ThreadSanitizer does not run here")
  set_tests_properties(ingot-runtime-races PROPERTIES SKIP_REGULAR_EXPRESSION .)
  return()
endif()

get_target_property(runtime_sources ingot_runtime_objects SOURCES)
add_executable(ingot-runtime-races main.cpp ../chain.cpp ${runtime_sources})
add_dependencies(ingot-runtime-races ingot_runtime_objects)  # which generates one of the sources
set_target_properties(ingot-runtime-races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(ingot-runtime-races PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ingot-runtime-races SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${OPENBLAS_INCLUDE_DIR}
                                                              ${FFTW_INCLUDE_DIR})
target_compile_definitions(ingot-runtime-races PRIVATE $<TARGET_PROPERTY:ingot_runtime_objects,COMPILE_DEFINITIONS>)
target_compile_options(ingot-runtime-races PRIVATE -fsanitize=thread -O0 -g1)
target_link_options(ingot-runtime-races PRIVATE -fsanitize=thread)
target_link_libraries(ingot-runtime-races PRIVATE ingot_runtime_headers Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME ingot-runtime-races COMMAND ${launcher} $<TARGET_FILE:ingot-runtime-races>)
