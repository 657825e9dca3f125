file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot ${sources})
target_link_libraries(ingot PRIVATE ingot_compiler ingot_files ingot_runtime_static CLI11::CLI11 Threads::Threads)
# Fused multiply-adds would give --random other values on other processors.
set_source_files_properties(random_array.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
install(TARGETS ingot)
