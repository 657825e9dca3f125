add_library(ingot_runtime_headers INTERFACE)
target_include_directories(ingot_runtime_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ingot_runtime_headers INTERFACE $<BUILD_INTERFACE:dlpack::dlpack>)

# The libraries lend only their headers: all are loaded on first use.
find_path(OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)

add_executable(embed_ptx ${PROJECT_SOURCE_DIR}/cmake/embed_ptx.cpp)
target_link_libraries(embed_ptx PRIVATE CUDA::nvrtc)
set_target_properties(embed_ptx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(name conditionals helpers sorter)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${name}_ptx.cpp)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND embed_ptx ${CMAKE_CURRENT_SOURCE_DIR}/cuda/${name}.cu ${embedded} ${name}_ptx
    DEPENDS embed_ptx cuda/${name}.cu
    VERBATIM)
  list(APPEND ptx_sources ${embedded})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp cuda/*.cpp)
add_library(ingot_runtime_objects OBJECT ${sources} ${ptx_sources})
target_include_directories(ingot_runtime_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ingot_runtime_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${OPENBLAS_INCLUDE_DIR}
                                                                ${FFTW_INCLUDE_DIR})
target_compile_definitions(ingot_runtime_objects PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ingot_runtime_objects PRIVATE ingot_runtime_headers)
set_target_properties(ingot_runtime_objects PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_library(ingot_runtime SHARED $<TARGET_OBJECTS:ingot_runtime_objects>)
add_library(ingot_runtime_static STATIC $<TARGET_OBJECTS:ingot_runtime_objects>)
foreach(target ingot_runtime ingot_runtime_static)
  target_link_libraries(${target} PUBLIC ingot_runtime_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# The shared library brings its own C++ library and hides it, so that it loads into any process. It is never
# unloaded, since the driver calls it when a caller's graph goes.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(ingot_runtime PRIVATE -static-libstdc++ LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
set_target_properties(ingot_runtime PROPERTIES LINK_DEPENDS ${exports})

# The interface only ever grows, so the soname never changes.
set_target_properties(ingot_runtime PROPERTIES EXPORT_NAME runtime SOVERSION 1)
set_target_properties(ingot_runtime_headers PROPERTIES EXPORT_NAME headers)

install(TARGETS ingot_runtime ingot_runtime_headers EXPORT IngotTargets)
install(DIRECTORY include/ingot TYPE INCLUDE)
# The headers include DLPack's.
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
install(DIRECTORY ${DLPACK_INCLUDE_DIR}/dlpack TYPE INCLUDE)
