if(TARGET CUDA::cublas AND TARGET CUDA::cudart)
  add_executable(bare_sgemm bare_sgemm.cpp)
  target_link_libraries(bare_sgemm PRIVATE CUDA::cublas CUDA::cudart)
  install(TARGETS bare_sgemm COMPONENT tests EXCLUDE_FROM_ALL)
endif()

ingot_add_library(overhead call_overhead.ingot TARGET cuda ARCH sm_80 sm_90)
add_executable(call_overhead call_overhead.c)
target_link_libraries(call_overhead PRIVATE overhead ${CMAKE_DL_LIBS})
install(TARGETS call_overhead COMPONENT tests EXCLUDE_FROM_ALL)

install(DIRECTORY ./ DESTINATION benchmarks COMPONENT tests EXCLUDE_FROM_ALL
        FILES_MATCHING PATTERN *.ingot PATTERN *.py PATTERN __pycache__ EXCLUDE)
