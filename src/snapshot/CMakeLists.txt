weft_room(snapshot USES weft::planner weft::intent weft::transport)
