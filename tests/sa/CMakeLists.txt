pkg_check_modules(ibmad REQUIRED IMPORTED_TARGET libibmad)
weft_test(sa USES weft::sa weft::verify PkgConfig::ibmad)
