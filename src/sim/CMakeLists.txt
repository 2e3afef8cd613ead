weft_room(sim USES weft::fabric weft::wire)
