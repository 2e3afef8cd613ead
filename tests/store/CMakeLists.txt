weft_test(store USES weft::store weft::config)
