weft_test(USES weft::fabric LABEL outside STARTS weft weftd)
