weft_room(config USES weft::routing)
