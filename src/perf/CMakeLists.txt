find_package(SQLite3 REQUIRED)
weft_room(perf USES weft::sm SQLite::SQLite3)
