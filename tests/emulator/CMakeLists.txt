# Stand-ins for CUDA's libraries, under their real names. A process with this folder first on LD_LIBRARY_PATH runs its
# GPU work on the CPU, through the same code as ever.
set(emulator_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/emulator)

function(add_stand_in name version)
  set(target ingot_emulated_${name})
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
                                             LIBRARY_OUTPUT_DIRECTORY ${emulator_folder})
endfunction()

add_library(ingot_host_compiler STATIC host_compiler.cpp)
target_include_directories(ingot_host_compiler PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(ingot_host_compiler PRIVATE INGOT_EMULATOR_CXX="${CMAKE_CXX_COMPILER}"
                                                       INGOT_EMULATOR_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/device"
                                                       INGOT_EMULATOR_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")

add_stand_in(cuda 1 block.cpp driver.cpp fault.cpp fiber.cpp graph.cpp launch.cpp ledger.cpp memory.cpp stream.cpp)
target_compile_definitions(ingot_emulated_cuda PRIVATE INGOT_OWN_KERNELS="${PROJECT_SOURCE_DIR}/runtime/cuda/")
target_link_libraries(ingot_emulated_cuda PRIVATE ingot_host_compiler Threads::Threads ${CMAKE_DL_LIBS})

add_stand_in(cublas 13 cublas.cpp cublas_solvers.cpp solver.cpp)
target_include_directories(ingot_emulated_cublas SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(ingot_emulated_cublas PRIVATE ingot_emulated_cuda ingot_runtime_static ${OPENBLAS_LIBRARY})

add_stand_in(cusolver 12 cusolver.cpp solver.cpp)
target_link_libraries(ingot_emulated_cusolver PRIVATE ingot_emulated_cuda ingot_runtime_static)

add_stand_in(cufft 12 cufft.cpp)
target_include_directories(ingot_emulated_cufft SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(ingot_emulated_cufft PRIVATE ingot_emulated_cuda ${FFTW_LIBRARY})

add_stand_in(nvrtc 13 nvrtc.cpp)
target_link_libraries(ingot_emulated_nvrtc PRIVATE ingot_host_compiler)

add_executable(ingot-emulated launcher.cpp)
add_dependencies(ingot-emulated ingot_emulated_cuda ingot_emulated_cublas ingot_emulated_cufft ingot_emulated_cusolver
                 ingot_emulated_nvrtc)
