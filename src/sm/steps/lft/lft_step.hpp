// Brings each switch's linear forwarding table (LFT) from what it holds to the wanted routes, and with it SwitchInfo,
// which says how much of the LFT is in use. Only blocks that differ are sent. On a live fabric they go in the waves of
// a transition, so that no mixture of old and new entries can loop.
#pragma once

#include <vector>

#include "routing/transition/transition.hpp"
#include "sm/steps/step.hpp"

namespace weft::sm {

// Whether block `index` was read as `known` has it. The entries above LinearFDBTop do not count.
bool is_the_same_up_to(Lid top, std::size_t index, const Lft::Block& read, const Lft::Block& known);

class LftStep final : public Step {
public:
    using Step::Step;

    // Reads the LFTs of new switches, and those that are in doubt. Returns whether there were any.
    Task<bool> read_unknown_tables();
    // A switch that does not answer still forwards, by an LFT that no plan can allow for. If only its own hosts' routes
    // lead into it, no loop can pass through it, so this blanks all others. False if a write failed.
    Task<bool> block_routes_through_silent_switches();
    // Loads the switches that are joining a live fabric, before any route moves onto them. False if there are none.
    Task<bool> load_new_switches();
    // False if a write failed, or if the agenda got work during a wait between waves. The LFTs are then still safe, but
    // the rest must be planned again. The next call finishes that wait first, unless it has routes to repair.
    Task<bool> follow(const Transition& transition);
    // Writes the blocks that no wave covered, and then LinearFDBTop.
    Task<> finish();
    // After finish(), writes what has changed in FabricState::virtual_routes since. False if a write failed.
    Task<bool> write_virtual_routes();

    // How many LFT entries acknowledged writes have changed since the last call.
    std::size_t take_moved_entries() { return std::exchange(moved_entries_, 0); }
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_switch(NodeAudit& audit, SwitchId id) override;

private:
    // Of one LFT, shared by the requests that are in flight for it.
    struct Transfer {
        std::size_t next = 0;
        Failure failure;
        bool is_doubtful = false;  // what was read may not be what the switch forwards by
    };

    [[nodiscard]] std::vector<SwitchId> unfinished() const;
    Task<> audit_switch_info(NodeAudit& audit, SwitchId id);
    Task<> read_table(SwitchId id);
    Task<> read_blocks(SwitchId id, Lft& table, Transfer& transfer);
    Task<bool> await_old_packets();
    [[nodiscard]] bool has_broken_entries() const;
    Task<bool> own_cable_is_in_place();
    Task<bool> write_waves(const Transition& transition);
    void record_acknowledged_blocks();
    Task<> write_wave_block(const BlockWrite& write, bool& whole);
    Task<> finish_switch(SwitchId id);
    Task<> write_blocks(SwitchId id, const std::vector<std::size_t>& blocks, Transfer& transfer);
    Task<bool> write_switch_info(SwitchId id, Lid top);
    void lose_track(SwitchId id, Failure failure, std::string_view task);

    [[nodiscard]] Lid wanted_top(SwitchId id) const;
    [[nodiscard]] Lid top_to_read(SwitchId id) const;
    [[nodiscard]] Duration packet_lifetime() const;

    Transition with_virtual_routes_;               // stands in for the transition that is being followed
    std::vector<const BlockWrite*> acknowledged_;  // of the transition that is being followed
    Instant old_packets_gone_;                     // until then, packets may be on routes that a wave has removed
    unsigned interruptions_ = 0;                   // transitions in a row that were left unfinished
    std::size_t moved_entries_ = 0;
    Lid highest_unseen_;  // of the ports behind silent switches
};

}  // namespace weft::sm
