ingot_add_library(operations operations.ingot TARGET cpu STATIC_RUNTIME)
add_executable(ingot-wrapper-tests wrapper_test.cpp)
target_link_libraries(ingot-wrapper-tests PRIVATE operations Catch2::Catch2WithMain)
target_compile_options(ingot-wrapper-tests PRIVATE -pedantic -Wconversion -Wshadow $<$<CONFIG:Release>:-O0>)
set_target_properties(ingot-wrapper-tests PROPERTIES CXX_STANDARD 17)
add_test(NAME ingot-wrapper-tests COMMAND ingot-wrapper-tests)
install(TARGETS ingot-wrapper-tests COMPONENT tests EXCLUDE_FROM_ALL)

# The tests build the examples against an installation. Building them here too lets clang-tidy check them.
cmake_path(SET examples NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../examples)
ingot_add_library(rows ${examples}/c/rows.ingot TARGET cpu)
ingot_add_library(classifier ${examples}/cpp/classifier.ingot TARGET cpu)
add_library(ingot_examples OBJECT ${examples}/c/main.c ${examples}/cpp/main.cpp)
target_link_libraries(ingot_examples PRIVATE rows classifier)

install(DIRECTORY ./ DESTINATION tests/embedding COMPONENT tests EXCLUDE_FROM_ALL
        FILES_MATCHING PATTERN *.ingot PATTERN *.py PATTERN __pycache__ EXCLUDE)
