weft_test(USES weft_test_cluster)
