# A project of its own, on an installed Weft: cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/it/is
cmake_minimum_required(VERSION 3.25)
project(WeftExamples LANGUAGES CXX)

find_package(Weft 0.1 REQUIRED)

add_executable(route_fabric route_fabric.cpp)
target_link_libraries(route_fabric PRIVATE weft::weft)
