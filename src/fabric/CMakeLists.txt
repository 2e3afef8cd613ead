weft_room(fabric USES weft::base)
