weft_test(USES weft::dumps weft::planner)
