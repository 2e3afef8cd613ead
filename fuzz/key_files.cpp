#include "store/text/key_files.hpp"

#include <cstdlib>

using namespace weft;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    KeyRecords records;
    parse_neighbours(text, "neighbors", records.neighbours);
    // A line of this file holds a secret.
    for (const Diagnostic& warning : parse_keys(text, "guid2mkey", records.held))
        if (!warning.place.text.empty()) std::abort();
    return 0;
}
