# Language, warnings, sanitizers and outside libraries, for every target.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
option(CMAKE_UNITY_BUILD "Compile each room as one file, which is much quicker from scratch" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 reports these inside the standard library's own headers once it has inlined them.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-array-bounds)
    # It takes every file of a unity build for a header.
    add_compile_options(-Wno-subobject-linkage)
    # Unoptimised, it takes a coroutine's operator new for the wrong one if that is a template.
    add_compile_options($<$<NOT:$<CONFIG:Release>>:-Wno-mismatched-new-delete>)
    # Collecting its garbage less often saves it a tenth of its time.
    add_compile_options(--param=ggc-min-heapsize=1048576)
else()
    # libstdc++ 12 calls its own deprecated functions.
    add_compile_options(-Wno-deprecated-declarations -Wshadow-all -Wno-shadow-field)
endif()

add_link_options(LINKER:-z,relro,-z,now)

if(WEFT_SANITIZERS)
    add_compile_options(-fsanitize=${WEFT_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${WEFT_SANITIZERS})
endif()

if(WEFT_FUZZERS)
    add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # So that ccache neither passes over a file that uses a precompiled header, nor preprocesses that header for it.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${CCACHE})
endif()
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(umad REQUIRED IMPORTED_TARGET libibumad)
