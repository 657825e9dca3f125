find_package(CLI11 REQUIRED)
find_package(CUDAToolkit 13 REQUIRED)
find_package(dlpack REQUIRED)
find_package(fmt REQUIRED)
find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
if(BUILD_TESTING)
  find_package(Catch2 3 REQUIRED)
endif()

# LLVM's package accepts only its own minor version, and its releases start at x.1.
find_package(LLVM 21.1 REQUIRED CONFIG)

# Static where the installation offers it: the tool then starts sooner and carries only the parts it uses.
llvm_map_components_to_libnames(llvm_libraries orcjit passes native)
get_target_property(llvm_archive LLVMOrcJIT LOCATION)
if(NOT EXISTS "${llvm_archive}")
  set(llvm_libraries LLVM)
endif()

separate_arguments(llvm_definitions NATIVE_COMMAND "${LLVM_DEFINITIONS}")
add_library(ingot_llvm INTERFACE)
target_include_directories(ingot_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(ingot_llvm INTERFACE ${llvm_definitions})
target_link_libraries(ingot_llvm INTERFACE ${llvm_libraries})
target_link_options(ingot_llvm INTERFACE LINKER:--gc-sections)
