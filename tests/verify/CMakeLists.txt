weft_test(verify USES weft::verify LABEL threaded)
