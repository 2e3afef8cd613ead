weft_test(fabric USES weft::fabric)
