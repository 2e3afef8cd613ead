weft_test(offline USES weft::fabric)
add_dependencies(test_offline weft)
