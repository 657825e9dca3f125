add_subdirectory(files)
add_subdirectory(syntax)
