weft_room(sm USES weft::planner weft::config weft::transport weft::store)
