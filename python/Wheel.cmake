# The tool in a wheel carries the shared libraries that it links, apart from the C library's.
install(CODE "set(strip \"${CMAKE_STRIP}\")")
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:ingot>" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|util)\\.so"
       CONFLICTING_DEPENDENCIES_PREFIX conflicting)
  foreach(name IN LISTS conflicting_FILENAMES)
    list(GET conflicting_${name} 0 first)
    list(APPEND libraries "${first}")
  endforeach()
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib")
  file(MAKE_DIRECTORY "${folder}")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    file(COPY_FILE "${library}" "${folder}/${soname}")  # a wheel holds no links
    execute_process(COMMAND "${strip}" --strip-unneeded "${folder}/${soname}" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
]])

# What is loaded on first use is looked for in NVIDIA's wheels and the environment's lib/, then where the build saw it.
set(from_package ../nvidia/cu13/lib ../../..)
list(TRANSFORM from_package PREPEND "$ORIGIN/" OUTPUT_VARIABLE extension_folders)
list(TRANSFORM from_package PREPEND "$ORIGIN/../" OUTPUT_VARIABLE tool_folders)
set_property(TARGET ingot_python PROPERTY INSTALL_RPATH ${extension_folders} ${loaded_library_folders})
set_property(TARGET ingot PROPERTY INSTALL_RPATH "$ORIGIN/../lib" ${tool_folders} ${loaded_library_folders})
