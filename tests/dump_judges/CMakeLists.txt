weft_test(dump_judges USES weft::dumps weft::verify LABEL outside)
