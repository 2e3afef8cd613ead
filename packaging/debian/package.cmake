# The settings of CPack, which scripts/package runs.

set(WEFT_MAINTAINER "The Weft authors <weft@weft.invalid>" CACHE STRING "Who answers for the Debian package")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME weft)
set(CPACK_PACKAGE_CONTACT ${WEFT_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "InfiniBand subnet manager")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
Weft takes the command line and files of OpenSM. It never installs a routing
that can deadlock, needs no tuning, and repairs a fault by moving only the
routes that broke.

This package holds the daemon, the operator's tool, and the libraries and
headers. Installing it starts nothing.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/arrange.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS procps)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "logrotate, rdma-core")
# The -dev packages are for programs that link Weft.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "infiniband-diags, libabsl-dev, libfmt-dev, libtbb-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst prerm postrm)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()

include(CPack)
