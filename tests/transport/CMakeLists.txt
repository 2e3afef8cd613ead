weft_test(USES weft::transport weft::sim)
