#include "store/virtual_ports.hpp"

#include "base/text.hpp"
#include "store/packing.hpp"

namespace weft::store {
namespace {

constexpr std::string_view virtual_lid_prefix = "lid:", owner_prefix = "on:", alias_prefix = "alias:";

struct PackedVirtualLid {
    Guid port, owner;
    Lid routed_as;
    MSGPACK_DEFINE(port, owner, routed_as)
};

struct PackedAlias {
    Guid port;
    std::uint16_t index = 0;
    Guid alias;
    MSGPACK_DEFINE(port, index, alias)
};

std::string key_of_virtual_lid(Lid lid) { return fmt::format("{}{}", virtual_lid_prefix, lid.value()); }
std::string key_of_owner(Guid owner) { return fmt::format("{}{}", owner_prefix, owner); }

}  // namespace

std::vector<VirtualLid> read_virtual_lids(const Journal& journal) {
    std::vector<VirtualLid> entries;
    for (const Record& record : journal.read(Topic::virtual_ports)) {
        if (!record.key.starts_with(virtual_lid_prefix)) continue;
        const Lid lid{parse_number(std::string_view(record.key).substr(virtual_lid_prefix.size())).value_or(0)};
        const auto packed = unpack<PackedVirtualLid>(record.value);
        if (packed && lid.is_unicast() && record.key == key_of_virtual_lid(lid) && packed->routed_as != lid &&
            packed->routed_as <= last_unicast_lid)
            entries.push_back({lid, packed->port, packed->owner, packed->routed_as});
    }
    return entries;
}

void write_virtual_lid(Journal& journal, const VirtualLid& entry) {
    const PackedVirtualLid packed{entry.port, entry.owner, entry.routed_as};
    journal.apply(Topic::virtual_ports, {Edit{key_of_virtual_lid(entry.lid), pack(packed)}});
}

void erase_virtual_lid(Journal& journal, Lid lid) {
    journal.apply(Topic::virtual_ports, {Edit{key_of_virtual_lid(lid)}});
}

std::vector<Guid> read_virtual_ports(const Journal& journal, Guid owner) {
    const auto value = journal.find(Topic::virtual_ports, key_of_owner(owner));
    return value ? unpack<std::vector<Guid>>(*value).value_or(std::vector<Guid>{}) : std::vector<Guid>{};
}

void write_virtual_ports(Journal& journal, Guid owner, const std::vector<Guid>& ports) {
    journal.apply(Topic::virtual_ports,
                  {Edit{key_of_owner(owner), ports.empty() ? std::nullopt : std::optional(pack(ports))}});
}

std::map<Guid, Guid> read_virtual_port_owners(const Journal& journal) {
    std::map<Guid, Guid> owners;
    for (const Record& record : journal.read(Topic::virtual_ports)) {
        if (!record.key.starts_with(owner_prefix)) continue;
        const Guid owner{parse_number(std::string_view(record.key).substr(owner_prefix.size())).value_or(0)};
        for (const Guid port : read_virtual_ports(journal, owner)) owners.emplace(port, owner);
    }
    return owners;
}

std::vector<Alias> read_granted_aliases(const Journal& journal) {
    std::vector<Alias> aliases;
    for (const Record& record : journal.read(Topic::virtual_ports))
        if (record.key.starts_with(alias_prefix))
            if (const auto packed = unpack<PackedAlias>(record.value))
                aliases.push_back({packed->port, packed->index, packed->alias});
    return aliases;
}

void write_granted_alias(Journal& journal, const Alias& alias) {
    const PackedAlias packed{alias.port, alias.index, alias.alias};
    journal.apply(Topic::virtual_ports, {Edit{fmt::format("{}{}:{}", alias_prefix, alias.port, alias.index),
                                              alias.alias ? std::optional(pack(packed)) : std::nullopt}});
}

}  // namespace weft::store
