find_package(OpenSSL REQUIRED)
weft_room(sm USES weft::snapshot OpenSSL::Crypto)
