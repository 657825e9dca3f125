add_subdirectory(files)
add_subdirectory(syntax)

ingot_add_layer(ingot_compiler FOLDERS . explain frontend USES ingot_files ingot_syntax ingot_passes ingot_codegen)
ingot_embed(ingot_compiler compiler/library/embedded.h library_files *.ingot)

add_subdirectory(cli)
