#pragma once

#include <vector>

#include "routing/transition.hpp"
#include "sm/context.hpp"

namespace weft {

// Brings the switches' unicast tables from what is installed to Context::routes, sending only the blocks that differ.
class TableProgrammer {
public:
    explicit TableProgrammer(Context& context) : context_(context), fabric_(context.fabric) {}

    // Reads what new switches forward, and those whose last write has an unknown outcome. Before the first routing,
    // hosts that only those tables tell of get stand-ins.
    Task<> read_unknown_tables();

    // A switch that does not answer still forwards, by tables that no plan can allow for. With only its own hosts'
    // routes leading into it, no loop can pass through it. False if a write failed.
    Task<bool> block_routes_to_strangers();

    // The usable switches whose table is not yet the wanted one.
    [[nodiscard]] std::vector<SwitchId> unfinished() const;

    // False if a write failed, or if the agenda got work during a wait between waves. The tables are then still safe,
    // and the way on must be planned again. The next call finishes that wait first, unless it has routes to repair.
    Task<bool> follow(const Transition& transition);
    // In any order: the blocks that differ, then LinearFDBTop.
    Task<> finish(const std::vector<SwitchId>& switches);

    // How many LFT entries acknowledged writes have changed since the last call.
    std::size_t take_moved_entries() { return std::exchange(moved_entries_, 0); }

private:
    friend FramePool& frames_of(TableProgrammer& self) { return self.context_.frames; }

    struct Progress {
        std::size_t next = 0;
        Failure failure;
        bool is_doubtful = false;  // what was read may not be what the switch forwards by
    };

    Task<> read_table(SwitchId id);
    Task<> read_blocks(SwitchId id, ForwardingTable& table, Progress& progress);
    Task<bool> await_old_packets();
    [[nodiscard]] bool has_broken_entries() const;
    Task<bool> own_cable_is_in_place();
    Task<bool> write_waves(const Transition& transition);
    void record_acknowledged_blocks();
    Task<> write_wave_block(const BlockWrite& write, bool& whole);
    Task<> finish_switch(SwitchId id);
    Task<> write_blocks(SwitchId id, const std::vector<std::size_t>& blocks, Progress& progress);
    Task<bool> write_switch_info(SwitchId id, Lid top);
    void lose_track(SwitchId id, Failure failure, std::string_view task);

    [[nodiscard]] Lid wanted_top(SwitchId id) const;
    [[nodiscard]] Lid top_to_read(SwitchId id) const;
    [[nodiscard]] Duration packet_lifetime() const;

    Context& context_;
    FabricState& fabric_;
    std::vector<const BlockWrite*> acknowledged_;  // of the transition that is being followed
    Instant old_packets_gone_;                     // until then, packets may be on routes that a wave has removed
    unsigned new_beginnings_ = 0;                  // transitions in a row that were left unfinished
    std::size_t moved_entries_ = 0;
    Lid highest_unseen_;  // of the ports behind silent switches
};

}  // namespace weft
