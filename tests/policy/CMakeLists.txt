weft_test(policy USES weft_test_cluster)
