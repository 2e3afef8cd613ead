weft_room(store USES weft::base)
