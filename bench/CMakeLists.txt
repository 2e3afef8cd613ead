# Each file NAME.cpp here is the program bench_NAME.
find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    target_link_libraries(bench_${name} PRIVATE weft::weft benchmark::benchmark_main)
    target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_precompile_headers(bench_${name} REUSE_FROM weft_base)
    # Google Benchmark names its variables by __COUNTER__.
    target_compile_options(bench_${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
    # Instrumented, their figures mean nothing. Lint still compiles them.
    if(WEFT_SANITIZERS)
        set_target_properties(bench_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endforeach()

add_subdirectory(side_by_side)
