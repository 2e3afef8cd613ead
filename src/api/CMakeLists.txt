weft_room(api USES weft::sm weft::sa weft::perf EXCEPT page)
add_subdirectory(page)
