find_package(OpenSSL REQUIRED)
weft_room(sm USES weft::planner weft::config weft::transport weft::store OpenSSL::Crypto)
