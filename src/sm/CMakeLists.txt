find_package(OpenSSL REQUIRED)
weft_room(sm USES weft::planner weft::intent weft::transport OpenSSL::Crypto)
