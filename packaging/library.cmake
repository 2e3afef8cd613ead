# What other programs may link: the routing rooms as static libraries, their headers, and the package that
# find_package(Weft) reads. The other rooms are the inside of weftd and weft, and are not installed.
include(CMakePackageConfigHelpers)

set(rooms base fabric routing verify planner)
list(TRANSFORM rooms PREPEND weft_ OUTPUT_VARIABLE room_targets)

add_library(weft_installed INTERFACE)
target_link_libraries(weft_installed INTERFACE ${room_targets})
set_target_properties(weft_installed PROPERTIES EXPORT_NAME weft)
target_compile_features(weft_base PUBLIC cxx_std_20)
install(TARGETS weft_installed ${room_targets} EXPORT Weft
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/weft)

foreach(room ${rooms})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/${room} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft
            FILES_MATCHING PATTERN *.hpp)
endforeach()

# The package finds whatever the rooms link, by the name before the colons.
set(dependencies)
foreach(room ${room_targets})
    get_target_property(libraries ${room} INTERFACE_LINK_LIBRARIES)
    foreach(library ${libraries})
        if(library MATCHES "PkgConfig::([A-Za-z0-9_]+)")
            set(name ${CMAKE_MATCH_1})
            list(APPEND dependencies "find_dependency(PkgConfig)"
                 "pkg_check_modules(${name} REQUIRED QUIET IMPORTED_TARGET ${${name}_MODULE_NAME})")
        elseif(library MATCHES "([A-Za-z0-9_-]+)::" AND NOT CMAKE_MATCH_1 STREQUAL "weft")
            list(APPEND dependencies "find_dependency(${CMAKE_MATCH_1})")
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
