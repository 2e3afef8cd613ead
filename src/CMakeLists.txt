# A room includes only rooms that stand before it here. scripts/check-layers holds that.
set(WEFT_ROOMS base wire fabric routing verify planner dumps config transport store intent snapshot sm sa perf congestion health jobs replica api daemon sim apps)

add_library(weft_all INTERFACE)
add_library(weft::weft ALIAS weft_all)

foreach(room ${WEFT_ROOMS})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${room}/CMakeLists.txt)
        add_subdirectory(${room})
    endif()
endforeach()
