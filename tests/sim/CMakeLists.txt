weft_test(sim USES weft::sim)
