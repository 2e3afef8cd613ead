weft_test(transport USES weft::apps weft::sim)
