find_package(SQLite3 REQUIRED)
weft_room(perf USES weft::sm weft::sa SQLite::SQLite3)
