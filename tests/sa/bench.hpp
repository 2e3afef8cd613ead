#pragma once

#include <gmock/gmock.h>

#include "support/administered.hpp"
#include "support/recorded_log.hpp"

namespace weft::test {

using wire::mask_of;
using wire::Method;
using wire::Status;
namespace refusal = wire::sa_status;

// Hosts a and b on switch A, and c on C. The way between the switches runs through a slow cable and switch B.
inline constexpr std::string_view chain = R"(
Hca 1 "a"
[1] "A"[1] # lid 0 4xHDR

Hca 1 "b"
[1] "A"[2] # lid 0 4xEDR

Hca 1 "c"
[1] "C"[1] # lid 0 4xHDR

Switch 4 "A"
[1] "a"[1] # lid 0 4xHDR
[2] "b"[1] # lid 0 4xEDR
[3] "B"[1] # lid 0 4xHDR

Switch 4 "B"
[1] "A"[3] # lid 0 4xHDR
[2] "C"[3] # lid 0 4xQDR

Switch 4 "C"
[1] "c"[1] # lid 0 4xHDR
[3] "B"[2] # lid 0 4xQDR
)";

class SaBench : public testing::Test {
protected:
    struct Sent {
        Address to;
        std::vector<std::uint8_t> bytes;
    };
    struct Caller {
        // Implicit, so that an untrusted caller is just its name.
        Caller(const char* host, std::uint64_t sa_key = 0) : name(host), key(sa_key) {}
        std::string_view name;
        std::uint64_t key;
    };
    static inline const Caller trusted{"a", 1};

    SaBench() { publish(); }

    void publish() {
        snapshot.topology = std::make_shared<const Topology>(topology);
        snapshot.config = std::make_shared<const Config>(config);
        administrator.publish(std::make_shared<const Snapshot>(snapshot));
        loop.run_for(1ms);
    }
    void replace_fabric(const Topology& other) {
        topology = other;
        snapshot = snapshot_of(topology);
        snapshot.term = 2;
        publish();
    }

    [[nodiscard]] Lid lid(std::string_view name) const { return lid_named(topology, name); }
    [[nodiscard]] Guid guid(std::string_view name) const { return topology[topology.owner_of(lid(name))].guid; }
    [[nodiscard]] Gid gid(std::string_view name) const { return {default_subnet_prefix, guid(name)}; }
    PortRecord& record_of(std::string_view host) {
        return snapshot.records[node_named(topology, host)].edit().ports[PortNum{1}];
    }

    void set_pkeys(std::string_view host, std::initializer_list<int> keys) {
        record_of(host).pkeys.clear();
        for (const int key : keys) record_of(host).pkeys.emplace_back(key);
        publish();
    }
    void relink(std::string_view node, unsigned port, LinkTraits link) {
        const PortRef end = port_named(topology, node, port);
        topology.connect(end, topology[end].peer, link);
        publish();
    }
    void unplug(std::string_view host) {
        topology.disconnect(port_named(topology, host, 1));
        publish();
    }

    void deliver(std::string_view from, wire::Bytes bytes) { administrator.receive({{lid(from), 77}, bytes}); }

    template <class Record>
    SaAnswer<Record> exchange(std::string_view from, wire::Bytes bytes) {
        replies.clear();
        deliver(from, bytes);
        loop.run_for(1ms);
        return replies.empty() ? SaAnswer<Record>{} : SaAnswer<Record>::of(replies.back().bytes);
    }
    template <class Record>
    SaAnswer<Record> ask(Caller from, Method method, const Record& record, wire::ComponentMask components) {
        return exchange<Record>(from.name, sa_request(method, record, components, ++transaction, from.key));
    }
    template <class Record>
    std::vector<Record> table(Caller from, const Record& record = {}, wire::ComponentMask components = 0) {
        const auto answer = ask(from, Method::get_table, record, components);
        EXPECT_TRUE(answer.ok());
        return answer.records;
    }

    template <class Kind>
    std::vector<Kind> take_demands() {
        std::vector<Kind> found;
        for (const Demand& demand : std::exchange(demands, {}))
            if (const auto* one = std::get_if<Kind>(&demand)) found.push_back(*one);
        return found;
    }

    EventLoop loop{EventLoop::Time::simulated};
    RecordedLog log;
    Config config;
    Topology topology = parsed(chain);
    Snapshot snapshot = snapshot_of(topology);
    std::vector<Sent> replies, reports;
    std::vector<Demand> demands;
    std::uint64_t transaction = 0;
    Outbox outbox{[this](const Address& to, wire::Bytes bytes) {
        const bool is_report = wire::decode<wire::MadHeader>(bytes).method == Method::report;
        (is_report ? reports : replies).push_back({to, {bytes.begin(), bytes.end()}});
    }};
    FakeManager manager{[this](Demand demand) { demands.push_back(demand); }};
    sa::Administrator administrator{{loop, outbox, manager, log.log()}};
};

}  // namespace weft::test
