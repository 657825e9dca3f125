if(TARGET CUDA::cublas AND TARGET CUDA::cudart)
  add_executable(bare_sgemm bare_sgemm.cpp)
  target_link_libraries(bare_sgemm PRIVATE CUDA::cublas CUDA::cudart)
  install(TARGETS bare_sgemm COMPONENT tests EXCLUDE_FROM_ALL)
endif()
install(DIRECTORY ./ DESTINATION benchmarks COMPONENT tests EXCLUDE_FROM_ALL
        FILES_MATCHING PATTERN *.ingot PATTERN *.py PATTERN __pycache__ EXCLUDE)
