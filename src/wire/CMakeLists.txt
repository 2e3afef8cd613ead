weft_room(wire USES weft::base)
