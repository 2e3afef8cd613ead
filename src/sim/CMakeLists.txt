weft_room(sim USES weft::fabric weft::wire EXCEPT umad)

weft_preload(weft_umad umad/stand_in.cpp)
