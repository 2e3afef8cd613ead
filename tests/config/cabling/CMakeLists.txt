weft_test(USES weft::config)
