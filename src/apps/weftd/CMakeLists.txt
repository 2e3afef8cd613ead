pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

weft_sources(sources)
add_executable(weftd ${sources})
target_link_libraries(weftd PRIVATE weft::daemon PkgConfig::systemd)
target_compile_definitions(weftd PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
