ingot_add_layer(ingot_codegen FOLDERS . scalar lower cuda cuda/tiles host USES ingot_ir ingot_runtime_headers)
target_link_libraries(ingot_codegen PRIVATE ingot_llvm ${CMAKE_DL_LIBS})
target_include_directories(ingot_codegen SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
ingot_embed(ingot_codegen codegen/prelude/embedded.h prelude_files *_prelude.*)
