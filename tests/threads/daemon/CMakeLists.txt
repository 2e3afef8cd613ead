weft_test(USES weft::daemon weft::sim LABEL threaded)
