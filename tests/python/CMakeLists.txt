add_library(ingot_lagging_cuda SHARED lagging_driver.cpp)
target_include_directories(ingot_lagging_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ingot_lagging_cuda PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ingot_lagging_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                                    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
