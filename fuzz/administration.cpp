// A run of requests and faults against one SA. A request that is refused must change nothing.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "snapshot/virtual_ports.hpp"
#include "support/administered.hpp"

namespace {

using namespace weft;
using wire::Method;

const Snapshot& first_snapshot() {
    static const Snapshot snapshot = test::snapshot_of(test::generated("ring 3 2", 1));
    return snapshot;
}

class Run {
public:
    explicit Run(FuzzedDataProvider& input) : input_(input) { publish(); }

    void step() {
        switch (input_.ConsumeIntegralInRange(0, 13)) {
            case 0: return request(input_.ConsumeBytes<std::uint8_t>(input_.ConsumeIntegralInRange(0, 600)));
            case 1: return change_fabric();
            case 2:
                administrator_.forward({.generic = true,
                                        .number = wire::TrapNumber{input_.ConsumeIntegral<std::uint16_t>()},
                                        .issuer = any_port().lid});
                return loop_.run_for(input_.ConsumeIntegral<std::uint8_t>() * 20ms);
            case 12:
            case 13: return change_virtual_port();
            default: return request(plausible_request());
        }
    }

private:
    EndPortId any_id() {
        return EndPortId{input_.ConsumeIntegralInRange<std::size_t>(0, topology_.end_ports().size() - 1)};
    }
    const EndPort& any_port() { return topology_[any_id()]; }
    Guid any_virtual_guid() { return Guid{input_.ConsumeIntegralInRange<std::uint64_t>(0xA0, 0xA3)}; }
    Gid any_gid() { return {default_subnet_prefix, input_.ConsumeBool() ? any_virtual_guid() : any_port().guid}; }

    Address any_sender() {
        if (!input_.ConsumeBool()) return {any_port().lid, 1};
        const Gid gid = any_gid();
        const VirtualPort* port = virtual_ports_.find(gid.guid);
        return {
            .lid = port != nullptr ? port->lid : any_port().lid, .queue_pair = 1, .global = GlobalRoute{.gid = gid}};
    }

    // Chance alone would seldom name a port or a group.
    std::vector<std::uint8_t> plausible_request() {
        wire::SaHeader header{.key = input_.ConsumeBool() ? 1U : 0U};
        header.mad.method = input_.PickValueInArray(
            {Method::get, Method::get_table, Method::set, Method::delete_record, Method::get_multi});
        header.mad.attribute = wire::AttributeId{input_.PickValueInArray(
            {0x03, 0x11, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, 0x30, 0x31, 0x33, 0x35, 0x36, 0x38, 0x3A, 0xF3})};
        header.mad.transaction = input_.ConsumeIntegral<std::uint8_t>();
        header.mad.modifier = header.mad.transaction << 24;
        header.components = input_.ConsumeBool() ? input_.ConsumeIntegral<std::uint64_t>()
                                                 : input_.PickValueInArray({0x0, 0x3, 0xC, 0x23, 0x130C7, 0x180040});
        std::vector<std::uint8_t> bytes(wire::mad_size);
        wire::encode(header, bytes);
        std::uint8_t* record = &bytes[wire::sa_header_size];
        if (header.mad.attribute == wire::McMemberRecord::id)
            wire::encode(wire::McMemberRecord{.pkey = default_pkey, .join_state = 1}, {record, 56});
        for (int patches = input_.ConsumeIntegralInRange(0, 8); patches > 0; --patches) {
            const std::size_t at = input_.ConsumeIntegralInRange(0, 64);
            switch (input_.ConsumeIntegralInRange(0, 3)) {
                case 0: wire::write_field(any_gid(), record, at / 8 * 64, 128); break;
                case 1: wire::write_field(test::broadcast_mgid, record, at / 8 * 64, 128); break;
                case 2: wire::write_field(any_port().lid, record, at / 2 * 16, 16); break;
                default: record[at] = input_.ConsumeIntegral<std::uint8_t>();
            }
        }
        return bytes;
    }

    void request(const std::vector<std::uint8_t>& bytes) {
        const store::Registrations before = registrations();
        const std::uint64_t answered = administrator_.statistics().answered;
        administrator_.receive({any_sender(), bytes});
        loop_.run_for(0s);
        if (administrator_.statistics().answered == answered && registrations() != before) std::abort();
    }

    void change_fabric() {
        const EndPortId id = any_id();
        const PortRef at = topology_[id].at;
        if (input_.ConsumeBool())
            snapshot_.records[at.node].edit().ports[at.port].pkeys = {Pkey{input_.ConsumeIntegral<std::uint16_t>()}};
        else if (topology_[at].peer)
            topology_.disconnect(at);
        else if (topology_.is_host(id))
            topology_.connect(at, (*first_snapshot().topology)[at].peer);
        snapshot_.term += input_.ConsumeBool() ? 1 : 0;
        publish();
    }

    // It ends, comes, moves or gets another key.
    void change_virtual_port() {
        const Guid guid = any_virtual_guid();
        const auto index = static_cast<std::uint16_t>(guid.value());
        if (const VirtualPort* old = virtual_ports_.find(guid)) virtual_ports_.erase(old->owner, index);
        if (const EndPortId owner = any_id(); topology_.is_host(owner)) {
            const bool needs_lid = input_.ConsumeBool();
            const std::vector keys{input_.ConsumeBool() ? Pkey{input_.ConsumeIntegral<std::uint16_t>()} : default_pkey};
            virtual_ports_.put({.owner = owner,
                                .index = index,
                                .info = {.state = wire::PortState::active, .needs_lid = needs_lid, .guid = guid},
                                .lid = needs_lid ? Lid{index} : topology_[owner].lid,
                                .pkeys = keys,
                                .granted_pkeys = keys});
        }
        snapshot_.virtual_ports = std::make_shared<const VirtualPorts>(virtual_ports_);
        administrator_.publish(std::make_shared<const Snapshot>(snapshot_));
        loop_.run_for(0s);
    }

    void publish() {
        snapshot_.topology = std::make_shared<const Topology>(topology_);
        administrator_.publish(std::make_shared<const Snapshot>(snapshot_));
        loop_.run_for(0s);
    }

    store::Registrations registrations() {
        store::Registrations found;
        administrator_.read_registrations([&](store::Registrations all) { found = std::move(all); });
        loop_.run_for(0s);
        return found;
    }

    FuzzedDataProvider& input_;
    Snapshot snapshot_ = first_snapshot();
    Topology topology_ = *snapshot_.topology;
    VirtualPorts virtual_ports_;
    EventLoop loop_{EventLoop::Time::simulated};
    Log log_{[](Severity, std::string_view) {}};
    test::Outbox outbox_{[](const Address&, wire::Bytes mad) {
        if (wire::decode<wire::SaHeader>(mad).rmpp_flags == 0 && mad.size() != wire::mad_size) std::abort();
    }};
    test::FakeManager manager_;
    sa::Administrator administrator_{{loop_, outbox_, manager_, log_}};
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    FuzzedDataProvider input(data, size);
    for (Run run(input); input.remaining_bytes() > 0;) run.step();
    return 0;
}
