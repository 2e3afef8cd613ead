find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# The library does the heavy work; unoptimised tests build three times as fast.
add_compile_options(-O0)
if(WEFT_FUZZERS)
    add_compile_options(-fno-sanitize-coverage=inline-8bit-counters,pc-table)
endif()

add_library(weft_test_main STATIC support/main.cpp)
target_include_directories(weft_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weft_test_main PUBLIC weft::base GTest::gmock rapidcheck)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS
                            WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(weft_test_main PRIVATE ${WEFT_COMMON_HEADERS} <gtest/gtest.h> <gmock/gmock.h>)

add_library(weft_test_cluster STATIC support/cluster.cpp)
target_include_directories(weft_test_cluster PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weft_test_cluster PUBLIC weft::daemon weft::sim)
target_link_libraries(weft_test_cluster PRIVATE weft_test_main)
target_precompile_headers(weft_test_cluster REUSE_FROM weft_test_main)

add_custom_target(inside_tests)
add_custom_target(threaded_tests)
if(WEFT_SANITIZERS STREQUAL "thread")
    add_compile_definitions(WEFT_UNDER_TSAN)
    foreach(room routing verify planner)
        target_include_directories(weft_${room} BEFORE PRIVATE support/tsan)
    endforeach()
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite ${suites})
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
