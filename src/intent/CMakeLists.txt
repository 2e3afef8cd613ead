weft_room(intent USES weft::config weft::store)
