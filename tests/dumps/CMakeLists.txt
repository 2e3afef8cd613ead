weft_test(dumps USES weft::dumps weft::planner)
