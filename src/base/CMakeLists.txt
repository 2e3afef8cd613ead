weft_room(base USES fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::strings Threads::Threads)
target_include_directories(weft_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
