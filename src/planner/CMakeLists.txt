weft_room(planner USES weft::verify)
