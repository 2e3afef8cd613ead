weft_test(USES weft::transport LABEL threaded)
