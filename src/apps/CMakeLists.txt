weft_room(apps USES weft::sm weft::sa weft::api EXCEPT weft weftd)

add_subdirectory(weft)
add_subdirectory(weftd)
