cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# ingot_add_library(<name> <file.ingot> [STATIC | SHARED] [STATIC_RUNTIME] [TARGET cpu|cuda] [ARCH <sm_NN>...]
#                   [CPU <processor>] [BIND <name=value>...] [OPTIONS <word>...])
#
# Compiles a graph file into an ordinary library target, which brings <name>.h and the runtime to whatever links it.
function(ingot_add_library name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STATIC;SHARED;STATIC_RUNTIME" "TARGET;CPU" "ARCH;BIND;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_library does not know the arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "ingot_add_library takes STATIC or SHARED, not both")
  endif()
  string(MAKE_C_IDENTIFIER ${name} prefix)
  if(prefix MATCHES "^_|^ingot(_|$)")
    message(FATAL_ERROR "ingot_add_library needs a name that starts with a letter and not with the word ingot")
  endif()

  set(options --name ${prefix})
  if(arg_TARGET)
    list(APPEND options --target ${arg_TARGET})
  endif()
  if(arg_ARCH)
    list(JOIN arg_ARCH "," architectures)
    list(APPEND options --arch ${architectures})
  endif()
  if(arg_CPU)
    list(APPEND options --cpu ${arg_CPU})
  endif()
  foreach(binding IN LISTS arg_BIND)
    list(APPEND options --bind ${binding})
  endforeach()

  # The target is linked from the artifact's one object, so it can be installed and exported like any other.
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.artifact")
  set(header "${folder}/${prefix}.h")
  set(archive "${folder}/lib${prefix}.a")
  set(object "${folder}/${prefix}.o")
  set(depfile "${folder}/${prefix}.d")
  add_custom_command(
    OUTPUT "${header}" "${archive}" "${object}"
    COMMAND Ingot::ingot compile "${file}" -o "${folder}" --depfile "${depfile}" ${options} ${arg_OPTIONS}
    COMMAND "${CMAKE_AR}" p "${archive}" > "${object}"
    DEPENDS "${file}" $<TARGET_FILE:Ingot::ingot>
    DEPFILE "${depfile}"
    COMMENT "Compiling the graph file of ${name}"
    VERBATIM)

  if(arg_SHARED OR (BUILD_SHARED_LIBS AND NOT arg_STATIC))
    add_library(${name} SHARED "${header}" "${object}")
    target_link_options(${name} PRIVATE LINKER:--defsym=ingot_library_module=${prefix}_module)
  else()
    add_library(${name} STATIC "${header}" "${object}")
  endif()
  if(CMAKE_C_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  set_target_properties(${name} PROPERTIES PUBLIC_HEADER "${header}")
  target_include_directories(${name} SYSTEM INTERFACE "$<BUILD_INTERFACE:${folder}>")

  # Only the application calls the runtime: the module reaches it through the context.
  if(arg_STATIC_RUNTIME)
    target_link_libraries(${name} INTERFACE Ingot::runtime_static PRIVATE m)
  else()
    target_link_libraries(${name} INTERFACE Ingot::runtime PRIVATE m)
  endif()
endfunction()

cmake_policy(POP)
