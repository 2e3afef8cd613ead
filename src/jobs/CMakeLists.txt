weft_room(jobs USES weft::snapshot)
