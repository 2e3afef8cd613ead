find_package(OpenSSL REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
weft_room(sm USES weft::snapshot OpenSSL::Crypto PkgConfig::zstd)
