// The MAD layer of every simulated host, modelled on that of Linux: agents, transaction IDs, timeouts, retries and
// RMPP.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <tuple>
#include <vector>

#include "sim/fabric.hpp"
#include "sim/link/datagram.hpp"

namespace weft::sim {

class Kernel {
public:
    // It becomes the upper half of the transaction ID in the agent's requests.
    using AgentId = std::uint32_t;

    explicit Kernel(World& world) : world_(world) {}

    std::optional<AgentId> add_agent(PortRef at, Registration registration, Transport::Receiver receiver);
    void remove_agent(AgentId id);
    std::errc send(AgentId id, const Address& to, wire::Bytes mad, RetryPolicy retry_policy);

    // `in` is the port that it came in by.
    void receive(PortRef in, const Datagram& datagram);

private:
    struct Client {
        PortRef at;
        Registration registration;
        Transport::Receiver receiver;
    };
    // Identifies a send that awaits a reply: port, class, transaction ID and a LID. The LID is 0 for a request. For an
    // RMPP response, which awaits its acknowledgement, it is the destination.
    using Key = std::tuple<PortRef, wire::MadClass, std::uint64_t, Lid>;
    struct PendingSend {
        AgentId agent;
        std::uint64_t serial;
        Address to;
        Datagram datagram;
        RetryPolicy retry_policy;
    };
    // The driver lets each agent have only `most_outstanding_smps` unanswered SMPs, and holds further ones back.
    struct SmpFlowControl {
        unsigned outstanding = 0;
        std::deque<Key> held_back;
    };

    [[nodiscard]] std::string_view objection(const Client& client, const Address& to, wire::Bytes mad) const;
    [[nodiscard]] std::string_view mistake(const Address& to, const Datagram& datagram, RetryPolicy retry_policy) const;
    [[nodiscard]] Datagram address(const Client& client, const Address& to, wire::Bytes mad) const;
    void refuse(PortRef at, const wire::MadHeader& header, std::string_view what);
    void issue(const Key& key);
    void release(const PendingSend& over);
    void launch(Datagram datagram);
    void await(const Key& key, std::uint64_t serial, Duration timeout);
    void receive_response(PortRef at, std::uint16_t virtual_port, const Datagram& datagram);
    void hand_over(AgentId id, const Datagram& datagram);
    [[nodiscard]] std::optional<AgentId> agent_for(PortRef at, std::uint16_t virtual_port, wire::MadClass mad_class,
                                                   std::uint8_t version, wire::Method method) const;

    World& world_;
    // Shared, so that a receiver may end its own registration.
    absl::flat_hash_map<AgentId, std::shared_ptr<const Client>> clients_;
    absl::flat_hash_map<PortRef, std::vector<AgentId>> agents_at_;
    absl::flat_hash_map<Key, PendingSend> pending_;
    absl::flat_hash_map<AgentId, SmpFlowControl> flow_controls_;
    AgentId last_agent_ = 0;
    std::uint64_t last_serial_ = 0;
};

}  // namespace weft::sim
