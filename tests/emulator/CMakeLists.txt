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

add_stand_in(cuda 1 block.cpp driver.cpp fault.cpp fiber.cpp graph.cpp launch.cpp memory.cpp stream.cpp)
target_link_libraries(ingot_emulated_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_stand_in(cublas 13 cublas.cpp)
target_include_directories(ingot_emulated_cublas SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})
target_link_libraries(ingot_emulated_cublas PRIVATE ingot_emulated_cuda ${OPENBLAS_LIBRARY})

add_stand_in(nvrtc 13 host_compiler.cpp nvrtc.cpp)
target_compile_definitions(ingot_emulated_nvrtc PRIVATE INGOT_EMULATOR_CXX="${CMAKE_CXX_COMPILER}"
                                                        INGOT_EMULATOR_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/device"
                                                        INGOT_EMULATOR_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")

add_executable(ingot-emulated launcher.cpp)
add_dependencies(ingot-emulated ingot_emulated_cuda ingot_emulated_cublas ingot_emulated_nvrtc)
