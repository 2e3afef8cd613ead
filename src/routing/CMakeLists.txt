weft_room(routing USES weft::fabric TBB::tbb)
