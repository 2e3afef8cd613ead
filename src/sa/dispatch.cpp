#include "sa/dispatch.hpp"

#include "sa/records/fabric_records.hpp"
#include "sa/records/paths.hpp"
#include "wire/records.hpp"

namespace weft::sa {
namespace {

using wire::Method;
using wire::Status;

template <class Record>
constexpr unsigned id = Record::id.value();

constexpr std::uint32_t bits(auto... number) { return ((1U << number) | ...); }

Status describe_class(Query& query) {
    // Multicast, MultiPathRecord, and matching single capability bits.
    constexpr std::uint16_t capabilities = bits(9, 10, 13);
    // QoS, MulticastFDBTop, alias GUIDs, whole PortInfoRecords, extended speeds, services of multicast groups, matching
    // bits of CapabilityMask2, send-only full members, 2x links and HDR.
    constexpr std::uint32_t more_capabilities = bits(1, 3, 5, 6, 7, 8, 10, 12, 13, 15);
    constexpr std::uint8_t about_a_second = 18;
    query.add(wire::ClassPortInfo{.base_version = 1,
                                  .class_version = wire::SaHeader::class_version,
                                  .capability_mask = capabilities,
                                  .capability_mask2 = more_capabilities,
                                  .response_time = about_a_second,
                                  .redirect_queue_pair = 1,
                                  .redirect_q_key = wire::general_q_key,
                                  .trap_q_key = wire::general_q_key});
    return Status::ok;
}

Status find(SaState& state, Registry& registry, Query& query) {
    switch (query.header().mad.attribute.value()) {
        case id<wire::PathRecord>: return find_paths(state, registry.groups, query);
        case id<wire::NodeRecord>: return find_nodes(query);
        case id<wire::PortInfoRecord>: return find_ports(query);
        case id<wire::SwitchInfoRecord>: return find_switches(query);
        case id<wire::LinkRecord>: return find_links(query);
        case id<wire::SmInfoRecord>: return find_managers(query);
        case id<wire::LftRecord>: return find_lfts(query);
        case id<wire::MftRecord>: return find_mfts(query);
        case id<wire::PkeyTableRecord>: return find_pkey_tables(state, query);
        case id<wire::Sl2VlRecord>: return find_sl2vl_tables(state, query);
        case id<wire::VlArbitrationRecord>: return find_vl_arbitration_tables(state, query);
        case id<wire::GuidInfoRecord>: return registry.aliases.list(query);
        case id<wire::McMemberRecord>: return registry.groups.list(query);
        case id<wire::ServiceRecord>: return registry.services.list(query);
        case id<wire::InformInfoRecord>: return registry.subscriptions.list(query);
        case id<wire::ClassPortInfo>:
            return query.method() == Method::get ? describe_class(query) : Status::unsupported_attribute;
        default: return Status::unsupported_attribute;
    }
}

Status change_aliases(Registry& registry, Query& query) {
    const Status status = registry.aliases.change(query);
    if (status == Status::ok)
        registry.review(query.topology()[query.topology().owner_of(query.wanted<wire::GuidInfoRecord>().lid)].guid);
    return status;
}

Status change(Registry& registry, Query& query) {
    const bool set = query.method() == Method::set;
    switch (query.header().mad.attribute.value()) {
        case id<wire::McMemberRecord>: return set ? registry.groups.join(query) : registry.groups.leave(query);
        case id<wire::ServiceRecord>: return set ? registry.services.add(query) : registry.services.remove(query);
        case id<wire::GuidInfoRecord>: return change_aliases(registry, query);
        case id<wire::InformInfo>: return set ? registry.subscriptions.change(query) : Status::unsupported_attribute;
        default: return Status::unsupported_attribute;
    }
}

}  // namespace

Status dispatch(SaState& state, Registry& registry, Query& query) {
    const wire::MadHeader& header = query.header().mad;
    if (header.base_version != 1 || header.class_version != wire::SaHeader::class_version) return Status::bad_version;
    switch (header.method) {
        case Method::get:
        case Method::get_table: return find(state, registry, query);
        case Method::set:
        case Method::delete_record: return change(registry, query);
        case Method::get_multi:
            return header.attribute == wire::MultiPathRecord::id ? find_multiple_paths(state, query)
                                                                 : Status::unsupported_attribute;
        default: return Status::unsupported_method;
    }
}

}  // namespace weft::sa
