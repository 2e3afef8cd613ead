weft_room(daemon USES weft::dumps weft::sm weft::sa weft::perf weft::api)
