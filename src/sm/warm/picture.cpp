#include "sm/warm/picture.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "fabric/descriptions.hpp"
#include "store/packing.hpp"
#include "wire/smp.hpp"

namespace weft::sm {
namespace {

constexpr std::string_view summary_key = "summary";
constexpr unsigned picture_format = 1;
constexpr std::size_t most_lft_entries = last_unicast_lid.value() + 1;
// Both are above what the largest subnet needs.
constexpr std::size_t largest_record = 256 << 10;
constexpr std::size_t largest_picture = 1 << 30;

struct PackedSummary {
    unsigned format = 0;
    std::size_t switch_count = 0;
    Lid master;
    std::uint8_t first_vl = 0, vl_count = 0, free_sl_bits = 0;
    Sl multicast_sl;

    MSGPACK_DEFINE(format, switch_count, master, first_vl, vl_count, free_sl_bits, multicast_sl)
};

struct PackedCable {
    PortNum port;
    Guid far_node;
    PortNum far_port;
    Lid host_lid;
    std::uint8_t width = 0, speed = 0, mtu = 0, vls = 0;
    bool held_out = false;
    std::string port_info;

    MSGPACK_DEFINE(port, far_node, far_port, host_lid, width, speed, mtu, vls, held_out, port_info)
};

struct PackedSwitch {
    std::uint8_t port_count = 0;
    Lid lid, lft_top;
    std::vector<PackedCable> cables;
    std::string lft, sls;  // a byte for each entry

    MSGPACK_DEFINE(port_count, lid, lft_top, cables, lft, sls)
};

// Without the M_Key, and without what changes by itself or with the manager that asks.
std::string lasting_part_of(wire::PortInfo info) {
    info.m_key = 0;
    info.local_port = {};
    info.m_key_violations = info.p_key_violations = info.q_key_violations = 0;
    const wire::SmpPayload bytes = wire::payload_of(info);
    return {bytes.begin(), bytes.end()};
}

PackedCable packed_cable(const Snapshot& snapshot, PortRef at) {
    const Topology& topology = *snapshot.topology;
    const Port& port = topology[at];
    const EndPortId host = topology[port.peer].end_port;
    return {.port = at.port,
            .far_node = topology[port.peer.node].guid,
            .far_port = port.peer.port,
            .host_lid = host ? topology[host].lid : Lid{},
            .width = static_cast<std::uint8_t>(port.link.rate.width),
            .speed = static_cast<std::uint8_t>(port.link.rate.speed),
            .mtu = static_cast<std::uint8_t>(port.link.mtu),
            .vls = port.link.vls,
            .held_out = port.held_out,
            .port_info = host ? "" : lasting_part_of(snapshot[at].info)};
}

std::optional<Picture::Cable> unpacked_cable(const PackedCable& packed) {
    constexpr std::array widths{Width::x1, Width::x2, Width::x4, Width::x8, Width::x12};
    const LinkTraits link{{Width{packed.width}, Speed{packed.speed}}, Mtu{packed.mtu}, packed.vls};
    wire::SmpPayload info{};
    if (std::ranges::count(widths, link.rate.width) == 0 || link.rate.speed > Speed::xdr || !is_valid(link.mtu) ||
        link.vls > 15 || packed.port_info.size() > info.size())
        return std::nullopt;
    std::ranges::copy(packed.port_info, info.begin());
    return Picture::Cable{.far_node = packed.far_node,
                          .far_port = packed.far_port,
                          .host_lid = packed.host_lid,
                          .link = link,
                          .held_out = packed.held_out,
                          .info = wire::decode<wire::PortInfo>(info)};
}

constexpr bool is_an_sl(Sl sl) { return sl.value() < 16; }

}  // namespace

std::string compressed(std::string_view bytes) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
    return frame.substr(0, ZSTD_isError(size) != 0 ? 0 : size);
}

std::optional<std::string> decompressed(std::string_view frame) {
    const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());  // an error is a very large size
    if (size > largest_record) return std::nullopt;
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) != size) return std::nullopt;
    return bytes;
}

PictureEncoder::PictureEncoder(const Snapshot& snapshot) : snapshot_(snapshot) {
    const Topology& topology = *snapshot.topology;
    for (const SwitchId id : topology.switches())
        if (topology[id].present) switches_.push_back(id);
    std::ranges::sort(switches_, {}, [&](SwitchId id) { return topology.node_of(id).guid; });
}

std::string PictureEncoder::key_of(const Topology& topology, SwitchId id) {
    return to_string(topology.node_of(id).guid);
}

store::Record PictureEncoder::summary() const {
    const VlAssignment& vls = *snapshot_.routes->vls;
    const PackedSummary packed{.format = picture_format,
                               .switch_count = switches_.size(),
                               .master = (*snapshot_.topology)[snapshot_.own_port].lid,
                               .first_vl = vls.first,
                               .vl_count = vls.count,
                               .free_sl_bits = vls.free_sl_bits,
                               .multicast_sl = vls.multicast_sl};
    return {std::string(summary_key), compressed(store::pack(packed))};
}

store::Record PictureEncoder::record_of(SwitchId id) const {
    const Topology& topology = *snapshot_.topology;
    const Routes& routes = pictured_routes(snapshot_);
    const NodeId node = topology[id].node;
    PackedSwitch packed{.port_count = static_cast<std::uint8_t>(topology[node].external_ports().size()),
                        .lid = topology[topology[id].management].lid,
                        .lft_top = snapshot_.records[node]->switch_info.lft_top};
    for (const PortNum port : topology[node].external_ports())
        if (topology[node].ports[port].peer) packed.cables.push_back(packed_cable(snapshot_, {node, port}));
    // Tables keep the room that they once needed, which must not show in the record.
    const Lid top = std::min(packed.lft_top, last_unicast_lid);
    for (std::size_t block = 0; routes.tables.has(id) && block <= Lft::block_of(top); ++block)
        packed.lft.append(reinterpret_cast<const char*>(routes.tables[id].view(block).data()), Lft::block_size);
    if (!routes.vls->sls.empty())
        for (const SwitchId to : switches_) packed.sls += static_cast<char>(routes.vls->sl_between(id, to).value());
    return {key_of(topology, id), compressed(store::pack(packed))};
}

void PictureDecoder::add(const store::Record& record) {
    if (is_damaged_) return;
    const std::optional<std::string> bytes = decompressed(record.value);
    bytes_ += bytes ? bytes->size() : 0;
    is_damaged_ = !bytes || bytes_ > largest_picture ||
                  !(record.key == summary_key ? add_summary(*bytes) : add_switch(parse_guid(record.key), *bytes));
}

bool PictureDecoder::add_summary(std::string_view bytes) {
    const auto packed = store::unpack<PackedSummary>(bytes);
    if (!packed || packed->format != picture_format || packed->first_vl + packed->vl_count > 15 ||
        packed->vl_count == 0 || !is_an_sl(packed->multicast_sl) || !is_an_sl(Sl{packed->free_sl_bits}))
        return false;
    switch_count_ = packed->switch_count;
    picture_.master = packed->master;
    picture_.vls = {.first = packed->first_vl,
                    .count = packed->vl_count,
                    .multicast_sl = packed->multicast_sl,
                    .free_sl_bits = packed->free_sl_bits};
    return true;
}

bool PictureDecoder::add_switch(Guid guid, std::string_view bytes) {
    const auto packed = store::unpack<PackedSwitch>(bytes);
    if (!packed || !guid || packed->lft.size() > most_lft_entries) return false;
    Picture::Switch found{.lid = packed->lid, .lft_top = packed->lft_top};
    found.cables.resize(packed->port_count + 1);
    for (const PackedCable& each : packed->cables) {
        const auto cable = unpacked_cable(each);
        if (!cable || each.port == management_port || !found.cables.has(each.port)) return false;
        found.cables[each.port] = *cable;
    }
    if (!packed->lft.empty()) {
        found.lft.reserve(Lid{packed->lft.size() - 1});
        std::memcpy(static_cast<void*>(found.lft.edit_entries().data()), packed->lft.data(), packed->lft.size());
    }
    for (const char sl : packed->sls) found.sls.emplace_back(sl);
    return std::ranges::all_of(found.sls, is_an_sl) && picture_.switches.emplace(guid, std::move(found)).second;
}

std::optional<Picture> PictureDecoder::finish() {
    if (is_damaged_ || switch_count_ != picture_.switches.size()) return std::nullopt;
    for (const auto& [guid, each] : picture_.switches)
        if (!each.sls.empty() && each.sls.size() != switch_count_) return std::nullopt;
    return std::move(picture_);
}

}  // namespace weft::sm
