#include "store/registrations.hpp"

namespace weft::store {
namespace {

// Tries each kind in turn.
template <std::size_t Index = 0>
std::optional<Registration> decode_as_kind(const std::string& record) {
    if constexpr (Index == std::variant_size_v<Registration>) {
        return std::nullopt;
    } else {
        using Kind = std::variant_alternative_t<Index, Registration>;
        if (record.size() != 1 + Kind::Layout::bytes || record[0] != Index) return decode_as_kind<Index + 1>(record);
        return wire::decode<Kind>(std::vector<std::uint8_t>(record.begin() + 1, record.end()));
    }
}

}  // namespace

StoredRegistration encode_registration(const Registration& registration) {
    return std::visit(
        [&]<class Kind>(const Kind& one) {
            std::array<std::uint8_t, 1 + Kind::Layout::bytes> bytes{static_cast<std::uint8_t>(registration.index())};
            wire::encode(one, std::span(bytes).subspan(1));
            const std::string record(bytes.begin(), bytes.end());
            return StoredRegistration{record.substr(0, 1 + Kind::key_bytes), record};
        },
        registration);
}

std::optional<Registration> decode_registration(const std::string& record) { return decode_as_kind(record); }

}  // namespace weft::store
