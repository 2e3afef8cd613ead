weft_test(sm USES weft_test_cluster)
