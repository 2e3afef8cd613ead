weft_room(dumps USES weft::routing)
