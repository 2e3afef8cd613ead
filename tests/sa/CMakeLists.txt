weft_test(USES weft::sa weft::verify)
