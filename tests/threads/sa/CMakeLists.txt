weft_test(USES weft::sa weft::store LABEL threaded)
