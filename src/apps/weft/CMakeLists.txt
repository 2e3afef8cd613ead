find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_package(LibArchive REQUIRED)

weft_sources(sources)
add_executable(weft ${sources})
target_link_libraries(weft PRIVATE weft::planner weft::dumps weft::config weft::daemon weft::sim CLI11::CLI11 nlohmann_json::nlohmann_json
                      PkgConfig::httplib LibArchive::LibArchive)
target_precompile_headers(weft REUSE_FROM weft_base)
add_dependencies(weft weft_umad)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}"
                            SKIP_PRECOMPILE_HEADERS ON)
# These two are mostly their libraries' templates, and run once.
set_source_files_properties(main.cpp offline/json_report.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
