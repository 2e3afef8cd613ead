#pragma once

#include <map>
#include <set>

#include "sim/fabric.hpp"
#include "support/administered.hpp"

namespace weft::test {

inline constexpr Pkey tenant_pkey{0x8010};

// A host that uses the SA as Linux's IPoIB does. It joins its groups until that succeeds, and again when its link
// returns, its LID changes or it is told to; a change of manager alone does not move it. It also asks for paths.
class Host {
public:
    Host(EventLoop& loop, sim::Fabric& fabric, PortRef at, const std::vector<Gid>& groups, PortRef friend_at,
         bool asks_as_tenant)
        : fabric_(fabric),
          at_(at),
          friend_(friend_at),
          asks_as_tenant_(asks_as_tenant && at != friend_at),
          agent_(fabric.register_agent(at, {wire::MadClass::administration, 2, true},
                                       [this](const Incoming& in) { take(in); })),
          timer_(loop, [this] { tick(); }) {
        for (const Gid& group : groups) groups_[group] = {};
        timer_.start_after(period * (at.node.value() % 16) / 16);
    }

    [[nodiscard]] PortRef at() const { return at_; }
    // The LID of each group, or 0 while it has not joined.
    [[nodiscard]] const std::map<Gid, Lid>& groups() const { return groups_; }
    // Whether its latest question was answered with the LID that its friend now has.
    [[nodiscard]] bool knows_its_friend() const { return friend_lid_ != Lid{} && friend_lid_ == fabric_.lid(friend_); }
    // Whether the SA's latest word on a path to its friend in the tenant's partition is what a packet finds.
    [[nodiscard]] bool agrees_on_tenant_path() const {
        const sim::DataPacket packet{.from = at_, .to = fabric_.lid(friend_), .partition = tenant_pkey};
        return !asks_as_tenant_ || has_tenant_path_ == (fabric_.send_data(packet).copies(friend_) == 1);
    }

private:
    static constexpr auto period = 500ms;

    [[nodiscard]] Gid gid_of(PortRef port) const { return {fabric_[at_].info.subnet_prefix, fabric_[port].guid}; }

    // Answers to what was asked before the event no longer count.
    void notice_events() {
        const sim::DevicePort& port = fabric_[at_];
        const std::tuple now{port.is_active(), port.info.lid, port.reregistrations, port[wire::Counter::link_downed]};
        if (std::exchange(seen_, now) == now) return;
        for (auto& group : groups_) group.second = {};
        first_valid_ = transaction_ + 1;
    }

    void tick() {
        timer_.start_after(period);
        notice_events();
        if (!fabric_[at_].is_active() || !fabric_[at_].info.sm_lid.is_unicast()) return;
        for (const auto& [mgid, lid] : groups_) {
            if (lid != Lid{}) continue;
            const wire::McMemberRecord join{.mgid = mgid,
                                            .port_gid = gid_of(at_),
                                            .q_key = 0x0B1B,
                                            .pkey = default_pkey,
                                            .join_state = wire::join::full};
            ask(wire::Method::set, join, mgid == broadcast_mgid ? linux_mask::broadcast_join : linux_mask::creation);
        }
        wire::PathRecord path{
            .destination_gid = gid_of(friend_), .source_gid = gid_of(at_), .path_count = 1, .pkey = default_pkey};
        ask(wire::Method::get, path, linux_mask::ipoib_path);
        if (!asks_as_tenant_) return;
        path.pkey = tenant_pkey;
        ask(wire::Method::get, path, linux_mask::ipoib_path);
        tenant_questions_.insert(transaction_);
    }

    void ask(wire::Method method, const auto& record, wire::ComponentMask components) {
        const sim::DevicePort& port = fabric_[at_];
        const Address manager{.lid = port.info.sm_lid,
                              .queue_pair = 1,
                              .sl = port.info.sm_sl,
                              .pkey_index = port.pkey_index(default_pkey).value_or(0)};
        std::ignore = agent_->send(manager, sa_request(method, record, components, ++transaction_), {100ms, 3});
    }

    void take(const Incoming& incoming) {
        notice_events();
        const auto header = wire::decode<wire::MadHeader>(incoming.bytes);
        if ((header.transaction & UINT32_MAX) < first_valid_) return;
        const bool granted = !incoming.timed_out && header.status == wire::Status::ok;
        if (tenant_questions_.erase(header.transaction & UINT32_MAX) > 0) {
            has_tenant_path_ = granted;
        } else if (header.attribute == wire::PathRecord::id) {
            friend_lid_ = granted ? SaAnswer<wire::PathRecord>::of(incoming.bytes)->destination_lid : Lid{};
        } else if (granted) {
            const auto joined = SaAnswer<wire::McMemberRecord>::of(incoming.bytes);
            groups_.at(joined->mgid) = joined->mlid;
        }
    }

    sim::Fabric& fabric_;
    PortRef at_, friend_;
    bool asks_as_tenant_;
    bool has_tenant_path_ = false;
    std::set<std::uint64_t> tenant_questions_;  // by transaction
    std::unique_ptr<sim::Agent> agent_;
    Timer timer_;
    std::map<Gid, Lid> groups_;
    Lid friend_lid_;
    std::tuple<bool, Lid, unsigned, std::uint64_t> seen_;
    std::uint64_t transaction_ = 0, first_valid_ = 0;
};

}  // namespace weft::test
