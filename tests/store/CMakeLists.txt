weft_test(USES weft::store)
