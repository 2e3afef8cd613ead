#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <tuple>
#include <vector>

#include "sim/datagram.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

// Every host's MAD layer, as Linux has it: agents, transactions, timeouts and RMPP.
class Kernel {
public:
    // The upper half of the agent's transactions.
    using AgentId = std::uint32_t;

    explicit Kernel(World& world) : world_(world) {}

    std::optional<AgentId> add_agent(PortRef at, Registration registration, Transport::Receiver receiver);
    void remove_agent(AgentId id);
    std::errc send(AgentId id, const Address& to, wire::Bytes mad, Patience patience);

    // `in` is the port that it came in by.
    void receive(PortRef in, const Datagram& datagram);

private:
    struct Client {
        PortRef at;
        Registration registration;
        Transport::Receiver receiver;
    };
    // The LID is that of an RMPP response's destination, and 0 for a request.
    using Key = std::tuple<PortRef, wire::MadClass, std::uint64_t, Lid>;
    struct Awaited {
        AgentId agent;
        std::uint64_t serial;
        Address to;
        Datagram datagram;
        Patience patience;
    };
    // One agent's SMPs that await a response: how many are out, and those that the driver holds back.
    struct Flow {
        unsigned outstanding = 0;
        std::deque<Key> held_back;
    };

    [[nodiscard]] std::string_view objection(const Client& client, const Address& to, wire::Bytes mad) const;
    [[nodiscard]] std::string_view mistake(const Address& to, const Datagram& datagram, Patience patience) const;
    [[nodiscard]] Datagram address(PortRef from, const Address& to, wire::Bytes mad) const;
    void complain(PortRef at, const wire::MadHeader& header, std::string_view what);
    void issue(const Key& key);
    void release(const Awaited& over);
    void launch(Datagram datagram);
    void await(const Key& key, std::uint64_t serial, Duration timeout);
    void receive_response(PortRef at, const Datagram& datagram);
    void acknowledge(const Datagram& transfer);
    void hand_over(AgentId id, const Datagram& datagram);
    [[nodiscard]] std::optional<AgentId> claimant(PortRef at, wire::MadClass mad_class, std::uint8_t version,
                                                  wire::Method method) const;

    World& world_;
    // Shared, so that a receiver may end its own registration.
    absl::flat_hash_map<AgentId, std::shared_ptr<const Client>> clients_;
    absl::flat_hash_map<PortRef, std::vector<AgentId>> agents_at_;
    absl::flat_hash_map<Key, Awaited> awaited_;
    absl::flat_hash_map<AgentId, Flow> flows_;
    AgentId last_agent_ = 0;
    std::uint64_t last_serial_ = 0;
};

}  // namespace weft::sim
