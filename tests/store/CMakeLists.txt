weft_test(USES weft::store weft::config)
