#include "base/typed_time.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const absl::Time now = absl::FromUnixSeconds(1'800'000'000);
    const absl::TimeZone zone = absl::FixedTimeZone(3600);
    const auto time = weft::parse_typed_time("since", {reinterpret_cast<const char*>(data), size}, now, zone);
    if (!time) return 0;
    const auto again = weft::parse_typed_time("since", absl::FormatTime(*time, absl::UTCTimeZone()), now, zone);
    if (!again || *again != *time) std::abort();
    return 0;
}
