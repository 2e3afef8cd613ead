weft_test(planner USES weft::planner)
