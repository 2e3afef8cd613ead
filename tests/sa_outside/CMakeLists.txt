weft_test(sa_outside USES weft::fabric LABEL outside)
add_dependencies(test_sa_outside weft weftd)
