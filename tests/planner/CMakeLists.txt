weft_test(USES weft::planner)
