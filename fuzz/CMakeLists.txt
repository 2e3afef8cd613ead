# Each file NAME.cpp here is the libFuzzer program fuzz_NAME. Its seeds, if any, are in seeds/NAME/.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE weft::weft)
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_precompile_headers(fuzz_${name} REUSE_FROM weft_base)

    # libFuzzer writes what it finds to the first folder, so the seeds come second.
    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${corpus})
    file(GLOB seeds LIST_DIRECTORIES true seeds/${name})
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -max_total_time=3 ${corpus} ${seeds})
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endforeach()
