weft_room(sa USES weft::snapshot absl::inlined_vector)
