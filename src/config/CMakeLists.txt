weft_room(config USES weft::routing weft::dumps)

find_library(CSV_LIBRARY csv REQUIRED)
target_link_libraries(weft_config PRIVATE ${CSV_LIBRARY})
