weft_room(sa USES weft::wire weft::routing weft::config absl::inlined_vector)
