# The static runtime that is installed. Like the shared one it brings its own C++ library and shows only ingot_*, so a
# C compiler can link it, and so can a compiler older than ours.
set(linked ${PROJECT_BINARY_DIR}/package/ingot_runtime.o)
add_custom_command(
  OUTPUT ${linked}
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -Wl,--force-group-allocation $<TARGET_OBJECTS:ingot_runtime_objects>
          -l:libstdc++.a -o ${linked}
  # A "unique" symbol can be made local only by way of a weak one.
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* ${linked}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=ingot_* --strip-debug ${linked}
  DEPENDS ingot_runtime_objects $<TARGET_OBJECTS:ingot_runtime_objects>
  COMMENT "Linking the static runtime"
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(ingot_runtime_archive STATIC ${linked})
target_link_libraries(ingot_runtime_archive PUBLIC ingot_runtime_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(ingot_runtime_archive PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME ingot_runtime
                                                       EXPORT_NAME runtime_static)
install(TARGETS ingot_runtime_archive EXPORT IngotTargets)
