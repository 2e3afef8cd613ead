# What `cmake --install` puts where, and the Debian package of the same files.
include(GNUInstallDirs)
include(library.cmake)

install(TARGETS weft weftd)
# `weft sim run` looks for it here, from its own folder, whatever the system calls its folder of libraries.
install(TARGETS weft_umad DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/weft)

# printed_by_weft(FILE DESTINATION ARGUMENT...): installs what `weft ARGUMENT...` prints.
add_custom_target(manuals ALL)
function(printed_by_weft file destination)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${file}.txt)
    add_custom_command(OUTPUT ${output} COMMAND weft ${ARGN} > ${output} DEPENDS weft)
    target_sources(manuals PRIVATE ${output})
    install(FILES ${output} DESTINATION ${destination} RENAME ${file})
endfunction()

printed_by_weft(weft.1 ${CMAKE_INSTALL_MANDIR}/man1 manual weft)
printed_by_weft(weftd.8 ${CMAKE_INSTALL_MANDIR}/man8 manual weftd)
printed_by_weft(weft ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
printed_by_weft(_weft ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
install(FILES weftd.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weftd)

# One text gives both units, so that they are hardened alike.
function(install_unit unit)
    cmake_parse_arguments(unit "" "TITLE;FOLDER;FLAGS;DEFAULTS" "" ${ARGN})
    configure_file(weftd.service.in ${unit} @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endfunction()

install_unit(weftd.service)
install_unit(weftd@.service TITLE " on port %i" FOLDER /%i FLAGS " --guid %i"
             DEFAULTS "\nEnvironmentFile=-/etc/default/weftd.%i")

if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    set(CMAKE_INSTALL_SYSCONFDIR ${CMAKE_INSTALL_FULL_SYSCONFDIR})
endif()
install(FILES logrotate DESTINATION ${CMAKE_INSTALL_SYSCONFDIR}/logrotate.d RENAME weft)

# The script finds `weft` from its own folder, and what to do from its name.
foreach(name prolog epilog sync)
    install(PROGRAMS slurm/hook DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/weft/slurm RENAME ${name})
endforeach()

install(DIRECTORY prometheus grafana DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)

set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/weft)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${documents})
install(DIRECTORY ../docs ../examples DESTINATION ${documents})

include(debian/package.cmake)
