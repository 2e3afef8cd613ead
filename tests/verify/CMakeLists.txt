weft_test(USES weft::verify LABEL threaded)
