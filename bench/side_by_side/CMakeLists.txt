find_library(UMAD2SIM umad2sim PATH_SUFFIXES umad2sim)
if(NOT UMAD2SIM)
    return()
endif()

weft_preload(weft_packet_counter preload/count_packets.cpp)
target_link_libraries(weft_packet_counter PRIVATE PkgConfig::umad)

weft_sources(sources preload)
add_executable(bench_side_by_side ${sources})
target_link_libraries(bench_side_by_side PRIVATE weft::config weft::transport weft::verify)
target_include_directories(bench_side_by_side PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_precompile_headers(bench_side_by_side REUSE_FROM weft_base)
target_compile_definitions(bench_side_by_side PRIVATE WEFT_UMAD2SIM="${UMAD2SIM}")
add_dependencies(bench_side_by_side weft_packet_counter weftd)

add_test(NAME side_by_side COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/smoke-test $<TARGET_FILE:bench_side_by_side>)
set_tests_properties(side_by_side PROPERTIES TIMEOUT 600 LABELS outside)
