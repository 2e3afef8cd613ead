weft_test(USES weft::verify)
