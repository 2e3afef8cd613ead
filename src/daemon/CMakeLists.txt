weft_room(daemon USES weft::sm weft::sa weft::perf weft::api)
