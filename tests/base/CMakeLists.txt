weft_test(base)
