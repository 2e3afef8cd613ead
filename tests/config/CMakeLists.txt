weft_test(USES weft::config)
target_sources(test_config PRIVATE ${PROJECT_SOURCE_DIR}/src/apps/weftd/log/log_output.cpp
                                   ${PROJECT_SOURCE_DIR}/src/apps/weftd/log/log_file.cpp)
