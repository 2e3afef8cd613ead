// A transport on which nothing can be written, for the dry run. Each Set leaves as a Get of the same attribute, and is
// answered as if it had taken effect; so are later Gets. A device that is silent, or lacks the attribute, therefore
// fails the Set as it would a real one. Nothing but directed-route Gets ever leaves.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "base/mailbox.hpp"
#include "transport/transport.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/smp.hpp"

namespace weft {

// For the loop's thread only.
class Overlay final : public Transport {
public:
    // One port of a node, by the node's GUID. A switch as a whole is its port 0.
    using NodePort = std::pair<Guid, PortNum>;

    // One attribute, or one block of a table, on one device.
    struct Slot {
        NodePort device;  // an end port
        wire::AttributeId attribute;
        std::uint32_t modifier = 0;  // for a PortInfo, the port's number without any flags

        friend auto operator<=>(const Slot&, const Slot&) = default;
    };

    struct Written {
        wire::SmpPayload before{}, after{};
        std::uint32_t sets = 0;
        std::uint64_t blanked = 0;  // a bit for each entry of an LFT block that lost its port, if only for a moment
        bool reset = false;         // a port was sent Down
        bool reregistered = false;
    };

    // `lft_written` is called for each Set of an LFT block, before that is answered.
    Overlay(EventLoop& loop, Transport& wire, std::function<void()> lft_written);

    [[nodiscard]] const LocalPort& local_port() const override { return wire_.local_port(); }
    void start(Receiver receiver) override;
    void stop() override { wire_.stop(); }
    Result<Done> set_is_sm(bool /*is_sm*/) override { return Done{}; }
    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override;

    [[nodiscard]] const std::map<Slot, Written>& written() const { return written_; }
    // Each port that has IsSM set is asked for its SMInfo, the local one too. None until it answers.
    [[nodiscard]] const std::map<NodePort, std::optional<wire::SmInfo>>& managers() const { return managers_; }
    [[nodiscard]] bool has_seen_a_cable() const { return !cables_.empty(); }

private:
    [[nodiscard]] std::optional<NodePort> end_of(const wire::Smp& request, std::size_t hops) const;
    [[nodiscard]] NodePort device_at(NodePort node_port) const;
    bool ask(wire::Smp request, RetryPolicy retry_policy);

    void take(ReceivedMad& mad);
    wire::SmpPayload answer(const wire::Smp& request, const wire::SmpPayload& real);
    void answer_as_if_enabled(const wire::Smp& request, wire::Smp& reply) const;
    void learn_cable(const wire::Smp& request, const wire::NodeInfo& far);
    void ask_manager(NodePort device, wire::Smp request);
    wire::SmpPayload write(const Slot& slot, const wire::Smp& request, const wire::SmpPayload& real);
    wire::PortInfo write_port(const Slot& slot, const wire::PortInfo& asked, Written& written);

    Transport& wire_;
    std::function<void()> lft_written_;
    Receiver receiver_;
    absl::flat_hash_map<std::uint32_t, wire::Smp> awaited_;  // by transaction, as the manager made them

    std::optional<NodePort> own_port_;
    absl::flat_hash_map<NodePort, NodePort> cables_;
    absl::flat_hash_map<Guid, bool> is_switch_;
    absl::flat_hash_map<NodePort, Guid> port_guids_;
    std::map<NodePort, std::optional<wire::SmInfo>> managers_;

    std::map<Slot, Written> written_;
    absl::flat_hash_map<NodePort, wire::PortState> states_;
    absl::flat_hash_map<NodePort, std::uint64_t> real_keys_;  // the M_Keys that devices still hold, whatever was set

    Mailbox<ReceivedMad> received_;
};

}  // namespace weft
