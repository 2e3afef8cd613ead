weft_test(page USES weft::fabric LABEL outside)
add_dependencies(test_page weft weftd)
