weft_test(USES weft::sim)
