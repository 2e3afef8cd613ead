weft_room(base USES fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::strings absl::time Threads::Threads)
target_include_directories(weft_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)

# utfcpp is headers only, and no header of Weft includes it, so programs that link Weft do not need it.
find_path(UTFCPP_FOLDER utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(weft_base SYSTEM PRIVATE ${UTFCPP_FOLDER})
