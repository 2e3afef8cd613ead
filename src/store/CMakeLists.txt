find_package(SQLite3 REQUIRED)
weft_room(store USES weft::wire SQLite::SQLite3)
