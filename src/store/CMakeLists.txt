find_package(SQLite3 REQUIRED)
find_path(MSGPACK_HEADERS msgpack.hpp REQUIRED)
weft_room(store USES weft::wire weft::fabric SQLite::SQLite3)
