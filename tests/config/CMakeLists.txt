weft_test(config USES weft::config)
