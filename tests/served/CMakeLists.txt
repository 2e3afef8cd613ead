weft_test(served USES weft::fabric LABEL outside)
add_dependencies(test_served weft weftd)
