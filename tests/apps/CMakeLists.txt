weft_test(USES weft::fabric STARTS weft)
