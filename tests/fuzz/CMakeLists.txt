# A project of its own, since libFuzzer needs clang and everything that it runs must be instrumented.
cmake_minimum_required(VERSION 3.25)
project(IngotFuzzers LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined,fuzzer)

find_package(dlpack REQUIRED)
find_package(fmt REQUIRED)
find_package(libzip REQUIRED)

# The product's own functions for layers start from this folder.
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(root ${PROJECT_SOURCE_DIR})
include(${root}/cmake/Targets.cmake)

ingot_add_layer(ir FOLDERS ${root}/ir USES fmt::fmt)
ingot_add_layer(files FOLDERS ${root}/compiler/files USES ir libzip::zip)
ingot_add_layer(frontend FOLDERS ${root}/compiler/syntax ${root}/compiler/frontend USES files dlpack::dlpack)
target_sources(frontend PRIVATE ${root}/compiler/suggest.cpp)
target_include_directories(frontend PRIVATE ${root}/runtime/include)
ingot_embed(frontend compiler/library/embedded.h library_files *.ingot)

# Tracing comparisons finds magic numbers, which graph files lack, and makes the elaborator several times slower.
foreach(layer ir frontend)
  target_compile_options(${layer} PRIVATE -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls)
endforeach()

add_executable(fuzz-graph graph.cpp graph_mutator.cpp)
target_link_libraries(fuzz-graph PRIVATE frontend)
foreach(format npy npz)
  add_executable(fuzz-${format} ${format}.cpp)
  target_link_libraries(fuzz-${format} PRIVATE files)
endforeach()
