weft_test(api_outside USES weft::fabric LABEL outside)
add_dependencies(test_api_outside weftd weft)
