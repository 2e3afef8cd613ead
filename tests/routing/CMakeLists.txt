weft_test(routing USES weft::verify)
