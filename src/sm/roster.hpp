#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sm/context.hpp"

namespace weft {

// The other managers on the fabric: who they are, what they say, and how they rank against this one.
class Roster {
public:
    explicit Roster(Context& context) : context_(context), fabric_(context.fabric) {}

    // Higher priority wins, then the lower GUID.
    static bool outranks(const wire::SmInfo& one, const wire::SmInfo& other);
    // Whether it has our SM_Key, and is on the list of allowed managers if there is one.
    static bool is_trusted(const Config& config, const wire::SmInfo& other);

    // Asks the ports that have IsSM set and have not been asked yet.
    Task<> meet_newcomers();
    // Asks those that have answered.
    Task<> ask_again();
    // For a master. Asks them all again and again, and starts a pass when one has changed its mind. If one has become
    // a master too, it calls `rival_seen` first.
    Task<> watch_for_rivals(std::function<void()> rival_seen);
    Task<> keep_watch() { return watch_for_rivals(nullptr); }
    // Returns when that manager has been silent for too long, or no longer leads.
    Task<> follow(EndPortId leader, wire::SmInfo own);
    Task<Failure> tell(EndPortId port, wire::SmControl control, wire::SmInfo own);

    // Those that answer, the highest-ranking first.
    [[nodiscard]] std::vector<ManagerRecord> others() const;
    // The highest-ranking one in that state.
    [[nodiscard]] std::optional<ManagerRecord> best(wire::SmState state, bool trusted_only = true) const;
    [[nodiscard]] std::string name(const ManagerRecord& manager) const;

private:
    struct Entry {
        std::optional<wire::SmInfo> info;
        unsigned misses = 0;
        bool asked_by_master = false;
    };

    Task<> ask(EndPortId port, Effort effort);
    void announce(const ManagerRecord& manager);
    void report_idle_master(const ManagerRecord& master, Duration idle);
    [[nodiscard]] std::vector<EndPortId> candidates() const;

    Context& context_;
    FabricState& fabric_;
    std::map<EndPortId, Entry> entries_;
    bool is_master_ = false;
    std::function<void()> rival_seen_;
};

std::string_view to_string(wire::SmState state);

}  // namespace weft
