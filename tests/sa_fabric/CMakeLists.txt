weft_test(sa_fabric USES weft_test_cluster)
