weft_test(sa USES weft::sa weft::verify)
