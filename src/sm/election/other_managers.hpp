// The other subnet managers on the fabric: which ports they are on, what their SMInfo says, and how they rank against
// this one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sm/election/marked_sm_info.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

// What a standby remembers of its master from one discovery to the next.
struct FollowedMaster {
    Guid port;
    Instant silent_since;
    Instant may_be_busy_until;  // its silence proves nothing before then
};

class OtherManagers : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;

    // Higher priority wins, then the lower GUID.
    static bool outranks(const wire::SmInfo& one, const wire::SmInfo& other);
    // Whether it has our SM_Key, and is on the list of allowed managers if there is one.
    static bool is_trusted(const Config& config, const wire::SmInfo& other);

    // Asks the ports that have IsSM set and have not been asked yet.
    Task<> ask_newcomers();
    // Asks again those that have answered before.
    Task<> ask_again();
    // For a master. Asks them all again and again, and starts a pass when one has changed its mind. If one has become
    // a master too, it calls `rival_seen` first.
    Task<> watch_for_rivals(std::function<void()> rival_seen);
    // Asks every port that has IsSM set, once and with no retry.
    Task<> poll();
    // Returns when that manager has been silent for too long, or no longer leads.
    Task<> follow(EndPortId leader, wire::SmInfo own, FollowedMaster& followed);
    // Sends a Set of SMInfo, such as a HANDOVER.
    Task<Failure> tell(EndPortId port, wire::SmControl control, MarkedSmInfo own);

    // Those that answer, the highest-ranking first.
    [[nodiscard]] std::vector<ManagerRecord> others() const;
    // The highest-ranking one in that state.
    [[nodiscard]] std::optional<ManagerRecord> best(wire::SmState state, bool trusted_only = true) const;
    [[nodiscard]] std::string name(const ManagerRecord& manager) const;
    // The latest answer from that port, with what Weft adds to it.
    [[nodiscard]] MarkedSmInfo last_answer(EndPortId port) const {
        return entries_.contains(port) ? entries_.at(port).last_answer : MarkedSmInfo{};
    }
    [[nodiscard]] bool is_weft(EndPortId port) const { return last_answer(port).is_weft(); }
    [[nodiscard]] bool has_missed_a_poll(EndPortId port) const { return entries_.at(port).misses > 0; }
    // Set while the followed master shows no activity.
    [[nodiscard]] const std::optional<Diagnostic>& idle_master() const { return idle_master_; }

private:
    struct Entry {
        std::optional<wire::SmInfo> info;
        unsigned misses = 0;
        bool asked_by_master = false;
        MarkedSmInfo last_answer;
    };

    Task<> ask(EndPortId port, Effort effort);
    Task<bool> still_has_is_sm(EndPortId port);
    [[nodiscard]] Duration longest_silence_of(EndPortId master) const;
    void announce(const ManagerRecord& manager);
    void report_idle_master(const ManagerRecord& master, Duration idle);
    [[nodiscard]] std::vector<EndPortId> candidates() const;

    std::map<EndPortId, Entry> entries_;
    bool is_master_ = false;
    std::optional<Diagnostic> idle_master_;
    std::function<void()> rival_seen_;
};

}  // namespace weft::sm
