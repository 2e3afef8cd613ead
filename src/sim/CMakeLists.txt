weft_room(sim USES weft::fabric weft::wire EXCEPT umad)

# Preloaded into other people's programs, so it carries no instrumentation and none of Weft's libraries.
add_library(weft_umad MODULE umad/stand_in.cpp)
target_include_directories(weft_umad PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(weft_umad PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE
                       $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-coverage=inline-8bit-counters,pc-table>)
target_link_options(weft_umad PRIVATE -fno-sanitize=all)
