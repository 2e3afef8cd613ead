weft_test(perf USES weft_test_cluster)
