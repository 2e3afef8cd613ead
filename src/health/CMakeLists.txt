weft_room(health USES weft::snapshot weft::perf)
