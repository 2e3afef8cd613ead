#include "store/text/guid2lid.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const weft::Guid2Lid parsed = weft::parse_guid2lid({reinterpret_cast<const char*>(data), size}, "guid2lid");
    if (weft::parse_guid2lid(weft::format_guid2lid(parsed.entries), "guid2lid").entries != parsed.entries) std::abort();
    return 0;
}
