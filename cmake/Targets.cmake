# The kinds of target. Each takes every source file below its folder.

# Parsing these is most of the time that a small file takes to compile.
set(WEFT_COMMON_HEADERS
    <algorithm> <array> <atomic> <bit> <bitset> <chrono> <coroutine> <deque> <filesystem> <functional> <map> <memory>
    <mutex> <numeric> <optional> <random> <ranges> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
    <fmt/format.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>)

function(weft_sources result)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
    foreach(folder ${ARGN})
        list(FILTER found EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/${folder}/")
    endforeach()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# weft_room(NAME [USES library...] [EXCEPT subfolder...]): one folder of src/, as the library weft::NAME.
function(weft_room name)
    cmake_parse_arguments(room "" "" "USES;EXCEPT" ${ARGN})
    weft_sources(sources ${room_EXCEPT})
    add_library(weft_${name} STATIC ${sources})
    add_library(weft::${name} ALIAS weft_${name})
    target_link_libraries(weft_${name} PUBLIC ${room_USES})
    set_property(TARGET weft_all APPEND PROPERTY INTERFACE_LINK_LIBRARIES weft_${name})
    set_target_properties(weft_${name} PROPERTIES EXPORT_NAME ${name})
    if(name STREQUAL "base")
        target_precompile_headers(weft_base PRIVATE ${WEFT_COMMON_HEADERS})
    else()
        target_precompile_headers(weft_${name} REUSE_FROM weft_base)
    endif()
endfunction()

# weft_preload(NAME SOURCE): a library for other people's programs, so without instrumentation or Weft's libraries.
function(weft_preload name source)
    add_library(${name} MODULE ${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_options(${name} PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE
                           $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-coverage=inline-8bit-counters,pc-table>)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
endfunction()

# weft_test([USES library...] [STARTS program...] [LABEL label]): one folder of tests/. tests/sm/orders is test_sm_orders.
function(weft_test)
    cmake_parse_arguments(test "" "LABEL" "USES;STARTS" ${ARGN})
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
    string(REPLACE / _ name ${folder})
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE weft_test_main ${test_USES})
    target_precompile_headers(test_${name} REUSE_FROM weft_test_main)
    add_dependencies(test_${name} weft_test_main ${test_STARTS})
    add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS "${test_LABEL}")
    if(NOT test_LABEL STREQUAL "outside")
        add_dependencies(inside_tests test_${name})
    endif()
    if(test_LABEL STREQUAL "threaded")
        add_dependencies(threaded_tests test_${name})
    endif()
endfunction()
