#include "store/planned_work.hpp"

#include "fabric/host_list.hpp"
#include "store/packed_note.hpp"

namespace weft::store {
namespace {

struct PackedGuidPort {
    Guid node;
    PortNum port;
    MSGPACK_DEFINE(node, port)
};

struct PackedDisabledPort {
    PackedNote note;
    PackedGuidPort far;
    MSGPACK_DEFINE(note, far)
};

struct PackedMaintenance {
    PackedNote note;
    std::uint8_t kind = 0;
    std::string name;
    std::vector<Guid> nodes;
    std::vector<PackedGuidPort> far_ends;
    std::vector<std::string> hosts;
    bool has_own_drain = false;
    MSGPACK_DEFINE(note, kind, name, nodes, far_ends, hosts, has_own_drain)
};

std::string packed_maintenance(const Maintenance& work) {
    PackedMaintenance packed{
        PackedNote::of(work.note), static_cast<std::uint8_t>(work.kind), work.name, work.nodes, {}, work.hosts,
        work.has_own_drain};
    for (const GuidPort end : work.far_ends) packed.far_ends.push_back({end.node, end.port});
    return pack(packed);
}

std::optional<Maintenance> maintenance_in(std::string_view bytes) {
    auto packed = unpack<PackedMaintenance>(bytes);
    if (!packed || packed->nodes.empty() || packed->kind > static_cast<std::uint8_t>(Maintenance::Kind::spine))
        return std::nullopt;
    // These are pasted into shells.
    std::erase_if(packed->hosts, [](const std::string& host) { return !suits_slurm(host); });
    Maintenance work{.kind = static_cast<Maintenance::Kind>(packed->kind),
                     .name = printable(packed->name),
                     .nodes = std::move(packed->nodes),
                     .hosts = std::move(packed->hosts),
                     .has_own_drain = packed->has_own_drain,
                     .note = packed->note.checked()};
    for (const PackedGuidPort& end : packed->far_ends) work.far_ends.push_back({end.node, end.port});
    return work;
}

}  // namespace

PlannedWork read_planned_work(const Journal& journal) {
    PlannedWork work{.drains = read_drains(journal)};
    for (const Record& record : journal.read(Topic::disabled_ports)) {
        const auto port = drain_in(record.key);
        if (!port || port->port == management_port) continue;
        const auto packed = unpack<PackedDisabledPort>(record.value).value_or(PackedDisabledPort{});
        work.disabled_ports[*port] = {{packed.far.node, packed.far.port}, packed.note.checked()};
    }
    for (const Record& record : journal.read(Topic::maintenance))
        if (auto one = maintenance_in(record.value)) work.maintenance[record.key] = *std::move(one);
    return work;
}

void write_planned_work(Journal& journal, const PlannedWork& work, const PlannedWork& before) {
    if (work.drains != before.drains) write_drains(journal, work.drains);
    std::vector<Record> ports, devices;
    if (work.disabled_ports != before.disabled_ports) {
        for (const auto& [port, disabled] : work.disabled_ports)
            ports.push_back({key_of(port), pack(PackedDisabledPort{PackedNote::of(disabled.note),
                                                                   {disabled.far.node, disabled.far.port}})});
        journal.replace(Topic::disabled_ports, std::move(ports));
    }
    if (work.maintenance != before.maintenance) {
        for (const auto& [key, one] : work.maintenance) devices.push_back({key, packed_maintenance(one)});
        journal.replace(Topic::maintenance, std::move(devices));
    }
}

}  // namespace weft::store
