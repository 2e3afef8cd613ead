# Every room before this one, so that a new service needs no line here.
get_target_property(rooms weft_all INTERFACE_LINK_LIBRARIES)
weft_room(daemon USES ${rooms})
