weft_test(drop_in USES weft::fabric LABEL outside)
add_dependencies(test_drop_in weft weftd)
