weft_test(transport USES weft::transport)
