# CPack runs this on the installed files, to put them as Debian's policy wants them.

set(root ${CPACK_TEMPORARY_DIRECTORY})
set(documents ${root}/usr/share/doc/weft)

if(EXISTS ${root}/usr/etc)
    file(RENAME ${root}/usr/etc ${root}/etc)
endif()
# Debian 12 allows no package to put units under /usr.
file(MAKE_DIRECTORY ${root}/lib)
file(RENAME ${root}/usr/lib/systemd ${root}/lib/systemd)
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
file(COPY_FILE ${documents}/LICENSE ${documents}/copyright)
file(REMOVE ${documents}/LICENSE)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${documents}/changelog "weft (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Built from source. The commits are its history.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
file(GLOB manuals ${root}/usr/share/man/*/*)
execute_process(COMMAND gzip -9n ${manuals} ${documents}/changelog COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${root} COMMAND_ERROR_IS_FATAL ANY)
