// Any bytes decode as any layout, encode back to themselves, and are safe to interpret.
#include <cstdlib>

#include "wire/congestion.hpp"
#include "wire/records.hpp"
#include "wire/registration_records.hpp"
#include "wire/smp.hpp"
#include "wire/virtual_ports.hpp"

namespace {

using namespace weft::wire;

template <class T>
void round_trip(const Mad& bytes) {
    const T decoded = decode<T>(bytes);
    Mad over = bytes, fresh{};
    encode(decoded, over);
    encode(decoded, fresh);
    if (over != bytes || decode<T>(fresh) != decoded) std::abort();
}

template <class... T>
void round_trips(const Mad& bytes) {
    (round_trip<T>(bytes), ...);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Mad bytes{};
    std::copy_n(data, std::min(size, bytes.size()), bytes.begin());
    // The records hold the attributes of subnet management.
    round_trips<Smp, SaHeader, ClassPortInfo, NodeRecord, PortInfoRecord, Sl2VlRecord, SwitchInfoRecord, LftRecord,
                MftRecord, SmInfoRecord, LinkRecord, GuidInfoRecord, PkeyTableRecord, VlArbitrationRecord, PathRecord,
                MultiPathRecord, McMemberRecord, ServiceRecord, InformInfoRecord, IssuedNotice, GidDetails,
                LinkStateDetails, PortErrorDetails, CapabilityDetails, SystemGuidDetails, BadMKeyDetails, BadKeyDetails,
                SwitchPkeyDetails, VendorCapabilities, VirtualizationInfo, VPortInfo, VNodeInfo, VPortStateBlock,
                VNodeDescription, VPortPkeyBlock, VPortTrapDetails>(bytes);
    round_trips<CongestionHeader, CongestionInfo, CongestionKeyInfo, SwitchCongestionSetting, CaCongestionSetting,
                CctBlock>(bytes);

    const auto port = decode<PortInfo>(bytes);
    if (const auto rate = port.active_rate(port.capabilities());
        rate && weft::parse_link_rate(to_string(*rate)) != rate)
        std::abort();
    if (decode<NodeDescription>(bytes).text().size() > 64) std::abort();
    return 0;
}
