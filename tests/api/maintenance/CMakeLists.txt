find_package(nlohmann_json REQUIRED)
weft_test(USES weft_test_cluster nlohmann_json::nlohmann_json)
