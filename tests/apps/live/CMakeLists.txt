weft_test(USES weft::api STARTS weft)
