if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/weft/CMakeLists.txt)
    add_subdirectory(weft)
endif()
