weft_test(orders USES weft_test_cluster)
