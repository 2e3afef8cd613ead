#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <tuple>

#include "base/mailbox.hpp"
#include "transport/transport.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/smp.hpp"

namespace weft {

// A transport on which nothing can be written. Each Set leaves as a Get of the same attribute, and is answered as if
// it had taken effect; so are later Gets. A device that is silent, or lacks the attribute, therefore fails the Set as
// it would a real one. Nothing but directed-route Gets ever leaves. It is for the loop's thread only.
class Overlay final : public Transport {
public:
    // One port of a node, by the node's GUID. A switch as a whole is its port 0.
    using Plug = std::pair<Guid, PortNum>;

    struct Slot {
        Plug device;  // an end port
        wire::AttributeId attribute;
        std::uint32_t modifier = 0;  // of a PortInfo, the port and nothing else

        friend auto operator<=>(const Slot&, const Slot&) = default;
    };

    struct Written {
        wire::SmpPayload before{}, after{};
        std::uint32_t sets = 0;
        std::uint64_t blanked = 0;  // the entries of a linear block that lost their port, if only for a moment
        bool reset = false;         // a port was sent Down
        bool reregistered = false;
    };

    Overlay(EventLoop& loop, Transport& wire);

    [[nodiscard]] const LocalPort& local_port() const override { return wire_.local_port(); }
    void start(Receiver receiver) override;
    void stop() override { wire_.stop(); }
    Result<Done> set_is_sm(bool /*is_sm*/) override { return Done{}; }
    bool send(const Address& to, wire::Bytes mad, Patience patience) override;

    [[nodiscard]] const std::map<Slot, Written>& written() const { return written_; }
    [[nodiscard]] bool has_written_a_table() const { return has_written_a_table_; }
    // Each port that has IsSM set is asked for its SMInfo, the local one too. None until it answers.
    [[nodiscard]] const std::map<Plug, std::optional<wire::SmInfo>>& managers() const { return managers_; }
    [[nodiscard]] bool has_left_home() const { return !cables_.empty(); }

private:
    [[nodiscard]] std::optional<Plug> end_of(const wire::Smp& request, std::size_t hops) const;
    [[nodiscard]] Plug device_at(Plug plug) const;
    bool ask(wire::Smp request, Patience patience);

    void take(ReceivedMad& mad);
    wire::SmpPayload answer(const wire::Smp& request, const wire::SmpPayload& real);
    void learn_cable(const wire::Smp& request, const wire::NodeInfo& far);
    void meet_manager(Plug device, wire::Smp request);
    wire::SmpPayload write(const Slot& slot, const wire::Smp& request, const wire::SmpPayload& real);
    wire::PortInfo write_port(const Slot& slot, const wire::PortInfo& asked, Written& written);

    Transport& wire_;
    Receiver receiver_;
    absl::flat_hash_map<std::uint32_t, wire::Smp> awaited_;  // by transaction, as the manager made them

    std::optional<Plug> home_;
    absl::flat_hash_map<Plug, Plug> cables_;
    absl::flat_hash_map<Guid, bool> is_switch_;
    std::map<Plug, std::optional<wire::SmInfo>> managers_;

    std::map<Slot, Written> written_;
    absl::flat_hash_map<Plug, wire::PortState> states_;
    absl::flat_hash_map<Plug, std::uint64_t> real_keys_;  // of the devices that the manager may think it has rekeyed
    bool has_written_a_table_ = false;

    Mailbox<ReceivedMad> received_;
};

}  // namespace weft
