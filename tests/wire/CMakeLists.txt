pkg_check_modules(ibmad REQUIRED IMPORTED_TARGET libibmad)
weft_test(USES weft::wire PkgConfig::ibmad)
# OpenSM's header of layouts includes its neighbours from here.
target_include_directories(test_wire SYSTEM PRIVATE ${ibmad_INCLUDEDIR}/infiniband)
