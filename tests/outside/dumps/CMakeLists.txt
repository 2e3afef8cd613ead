weft_test(USES weft::dumps weft::verify LABEL outside)
