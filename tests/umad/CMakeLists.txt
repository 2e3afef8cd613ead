weft_test(umad USES weft::transport LABEL threaded)
