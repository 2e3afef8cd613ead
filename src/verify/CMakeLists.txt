weft_room(verify USES weft::routing)
