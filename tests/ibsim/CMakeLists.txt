weft_test(ibsim USES weft::fabric LABEL outside)
add_dependencies(test_ibsim weftd weft)
