// Whatever is read as an opensm-sa.dump can be written as one that is read again.
#include "store/text/sa_dump.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft::store;
    const auto read = parse_sa_dump(std::string(data, data + size), "dump");
    if (read && !parse_sa_dump(format_sa_dump(*read, {}, 0), "dump")) std::abort();
    return 0;
}
