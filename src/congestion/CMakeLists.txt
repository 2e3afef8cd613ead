weft_room(congestion USES weft::perf)
