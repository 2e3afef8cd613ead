weft_test()
