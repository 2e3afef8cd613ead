find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

weft_room(api USES weft::snapshot weft::sa weft::perf weft::health weft::jobs EXCEPT page)
target_link_libraries(weft_api PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::gnutls PkgConfig::microhttpd
                      PkgConfig::prometheus)

file(READ openapi.json description)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
configure_file(description.cpp.in description.cpp @ONLY)
target_sources(weft_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/description.cpp)
# The standard promises string literals of only 64 kB. GCC and Clang take any length.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/description.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings
                            SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(page)
