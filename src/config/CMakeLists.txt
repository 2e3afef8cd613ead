weft_room(config USES weft::routing weft::dumps)
