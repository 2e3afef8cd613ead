weft_test(campaign USES weft_test_cluster)
