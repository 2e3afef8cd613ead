weft_test(USES weft::fabric)
