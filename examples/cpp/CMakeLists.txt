# cmake -B build [-DCLASSIFIER_TARGET=cpu] [-DCMAKE_PREFIX_PATH=<Ingot's prefix>] && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(Classify LANGUAGES CXX)

set(CLASSIFIER_TARGET cuda CACHE STRING "Where the classifier runs: cuda or cpu")

find_package(Ingot 0.1 REQUIRED)
ingot_add_library(classifier classifier.ingot TARGET ${CLASSIFIER_TARGET})

add_executable(classify main.cpp)
target_compile_features(classify PRIVATE cxx_std_17)
target_link_libraries(classify PRIVATE classifier)
