# The rooms as static libraries, their headers, and the package that find_package(Weft) reads.
include(CMakePackageConfigHelpers)

get_target_property(rooms weft_all INTERFACE_LINK_LIBRARIES)
set_target_properties(weft_all PROPERTIES EXPORT_NAME weft)
target_compile_features(weft_base PUBLIC cxx_std_20)
install(TARGETS weft_all ${rooms} EXPORT Weft
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/weft)

set(sources ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${sources} ${sources}/*.hpp)
list(FILTER headers EXCLUDE REGEX "^apps/weftd?/")
foreach(header ${headers})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${sources}/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft/${folder})
endforeach()

# The package finds whatever the rooms link, by the name before the colons.
set(dependencies "find_dependency(PkgConfig)")
foreach(room ${rooms})
    get_target_property(libraries ${room} INTERFACE_LINK_LIBRARIES)
    foreach(library ${libraries})
        if(library MATCHES "PkgConfig::([A-Za-z0-9_]+)")
            set(name ${CMAKE_MATCH_1})
            list(APPEND dependencies "pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET ${${name}_MODULE_NAME})")
        elseif(library MATCHES "([A-Za-z0-9_-]+)::" AND NOT CMAKE_MATCH_1 STREQUAL "weft")
            string(REGEX REPLACE "^SQLite$" "SQLite3" package ${CMAKE_MATCH_1})
            list(APPEND dependencies "find_dependency(${package})")
        endif()
    endforeach()
endforeach()
list(REMOVE_DUPLICATES dependencies)
list(JOIN dependencies "\n" dependencies)

file(CONFIGURE OUTPUT WeftConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
@dependencies@
include(${CMAKE_CURRENT_LIST_DIR}/WeftTargets.cmake)
]])
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY SameMajorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Weft)
install(EXPORT Weft NAMESPACE weft:: FILE WeftTargets.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/WeftConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/WeftConfigVersion.cmake
        DESTINATION ${package_folder})
