find_package(SQLite3 REQUIRED)
weft_room(perf USES weft::snapshot weft::sa SQLite::SQLite3)
