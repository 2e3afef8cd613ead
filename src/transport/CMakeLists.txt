weft_room(transport USES weft::wire weft::fabric PkgConfig::umad)
