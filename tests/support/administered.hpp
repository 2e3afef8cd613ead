// For a service without a manager: its snapshots are made by hand, and its MADs go no further than a function.
#pragma once

#include <optional>
#include <vector>

#include "routing/engines.hpp"
#include "sa/administrator.hpp"
#include "support/fabrics.hpp"
#include "wire/records.hpp"

namespace weft::test {

inline std::shared_ptr<const Routes> routed(const Topology& topology) {
    auto routes = find_engine("auto")->route(topology, {});
    if (!routes) throw std::runtime_error(routes.error().reason);
    return std::make_shared<const Routes>(*std::move(routes));
}

// As a manager on the first host would publish it.
inline Snapshot snapshot_of(const Topology& topology) {
    Snapshot snapshot{.term = 1,
                      .config = std::make_shared<const Config>(),
                      .topology = std::make_shared<const Topology>(topology),
                      .routes = routed(topology)};
    for (const NodeId id : topology.nodes()) {
        const Node& node = topology[id];
        NodeRecord record{.info = {.node_type = static_cast<std::uint8_t>(node.type),
                                   .node_guid = node.guid,
                                   .partition_capacity = 64},
                          .switch_info = {.mft_capacity = 1024, .lft_top = topology.highest_lid()}};
        record.description = wire::NodeDescription::of(node.description);
        for (const Port& port : node.ports) {
            const wire::PortInfo info{.m_key = 0x5EC2E7,
                                      .lid = port.end_port ? topology[port.end_port].lid : Lid{},
                                      .state = wire::PortState::active,
                                      .guid_capacity = 16};
            record.ports.add({info, port.end_port ? std::vector{default_pkey} : std::vector<Pkey>{}});
            if (!snapshot.own_port && port.end_port && !node.is_switch()) snapshot.own_port = port.end_port;
        }
        snapshot.records.add(Shared(std::move(record)));
    }
    snapshot.managers = {{snapshot.own_port, {.guid = topology[snapshot.own_port].guid, .key = 1}}};
    return snapshot;
}

class Outbox : public Transport {
public:
    using Sender = std::function<void(const Address&, wire::Bytes)>;
    explicit Outbox(Sender sender) : sender_(std::move(sender)) {}

    [[nodiscard]] const LocalPort& local_port() const override { return port_; }
    void start(Receiver /*receiver*/) override {}
    void stop() override {}
    Result<Done> set_is_sm(bool /*is_sm*/) override { return Done{}; }
    bool send(const Address& to, wire::Bytes mad, RetryPolicy /*retry_policy*/) override {
        sender_(to, mad);
        return true;
    }

private:
    Sender sender_;
    LocalPort port_;
};

// Stands in for the manager of a service that is tested alone. Every order is done at once.
class FakeManager final : public ManagerControl {
public:
    explicit FakeManager(std::function<void(Demand)> on_demand = [](const Demand&) {})
        : on_demand_(std::move(on_demand)) {}

    void order_sweep(OrderCompletion done) override { done(sweep_outcome); }
    void order_reroute(OrderCompletion done) override { done({Done{}}); }
    void order_drain(DrainOrder /*what*/, OrderCompletion done) override { done({Done{}}); }
    void order_undrain(Drain /*what*/, OrderCompletion done) override { done({Done{}}); }
    void order_ports(PortOrder /*what*/, OrderCompletion done) override { done({Done{}}); }
    void order_maintenance(MaintenanceOrder /*what*/, OrderCompletion done) override { done({Done{}}); }
    void order_handover(Guid /*successor*/, OrderCompletion done) override { done({Done{}}); }
    void order_tenant(TenantRequest /*request*/, TenantCompletion done) override { done({Done{}}, {}); }
    void order_job(JobOrder /*what*/, OrderCompletion done) override { done({Done{}}); }
    void set_priority(std::uint8_t /*priority*/, OrderCompletion done) override { done({Done{}}); }
    void set_sweeping(bool /*enabled*/, OrderCompletion done) override { done({Done{}}); }
    void catch_up(OrderCompletion done) override { done({Done{}}); }
    void demand(Demand demand) override { on_demand_(demand); }
    void order_acceptance(std::vector<store::Edit> /*edits*/, OrderCompletion /*done*/) override {}
    void read_status(std::function<void(ManagerStatus)> reader) override { reader(status); }

    ManagerStatus status;
    OrderOutcome sweep_outcome{Done{}};

private:
    std::function<void(Demand)> on_demand_;
};

template <class Record>
wire::Mad sa_request(wire::Method method, const Record& record, wire::ComponentMask components,
                     std::uint64_t transaction, std::uint64_t key = 0) {
    wire::SaHeader header{.key = key, .components = components};
    header.mad.method = method;
    header.mad.transaction = transaction;
    return wire::sa_mad(header, record);
}

template <class Record>
struct SaAnswer {
    std::optional<wire::Status> status;  // none for silence
    std::vector<Record> records;

    static SaAnswer of(wire::Bytes reply) {
        const auto header = wire::decode<wire::SaHeader>(reply);
        SaAnswer answer{header.mad.status};
        const std::size_t stride = header.attribute_offset * 8;
        if (header.mad.status != wire::Status::ok || stride == 0) return answer;
        const std::size_t end = header.rmpp_flags != 0 ? reply.size() : wire::sa_header_size + stride;
        for (std::size_t at = wire::sa_header_size; at + stride <= end; at += stride)
            answer.records.push_back(wire::decode<Record>(reply.subspan(at)));
        return answer;
    }

    [[nodiscard]] bool ok() const { return status == wire::Status::ok; }
    const Record* operator->() const { return &records.at(0); }
};

// The component masks of Linux's requests.
namespace linux_mask {
inline constexpr wire::ComponentMask ipoib_path = 0x340C, rdma_cm_path = 0x380F | 0x4000, srp_path = 0x300F;
inline constexpr wire::ComponentMask broadcast_join = 0x10083, ipoib_join = 0x173F7, creation = 0x130C7,
                                     leave = 0x10003;
}  // namespace linux_mask

inline constexpr Gid broadcast_mgid{0xFF12'401B'FFFF'0000, Guid{0xFFFF'FFFF}};

}  // namespace weft::test
