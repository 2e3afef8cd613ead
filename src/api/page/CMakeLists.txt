# Builds the page's files into weft::api, as they are.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

file(GLOB files CONFIGURE_DEPENDS *.html *.css *.js *.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
    cmake_path(GET file FILENAME name)
    cmake_path(GET file EXTENSION LAST_ONLY extension)
    file(READ ${file} contents)
    string(APPEND page_rows "    if (path == \"/${name}\")\n"
                            "        return PageFile{\"${type${extension}}\", R\"embedded(${contents})embedded\"};\n")
endforeach()
configure_file(files.cpp.in files.cpp @ONLY)
target_sources(weft_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
# A change to the page then compiles this file alone.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/files.cpp TARGET_DIRECTORY weft_api
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
