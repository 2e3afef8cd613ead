#include "routing/jobs/carry_over.hpp"

#include <array>

#include "routing/jobs/route_editor.hpp"

namespace weft {
namespace {

// To check more would hold up a repair for longer than it takes to withdraw the moves.
constexpr std::size_t most_changed_entries = 250'000;

class CarryOver {
public:
    CarryOver(const Topology& topology, const Lfts& former, const Routes& refined, const Routes& base)
        : topology_(topology), former_(former), refined_(refined), base_(base), tables_(base.tables) {}

    std::optional<Routes> run() {
        const bool has_former_turns = join_turns();
        if (!has_former_turns && !begin_turns_anew()) return std::nullopt;
        for (const SwitchId at : tables_.ids()) {
            if (!topology_[at].present) continue;
            merge_table(at);
            if (unchecked_.size() > most_changed_entries) return std::nullopt;
        }
        if (!has_former_turns) uncheck_every_move();
        withdraw_dropped_lids();
        check_entries();
        withdraw_dropped_lids();

        Routes routes = base_;
        routes.tables = std::move(tables_);
        routes.turns = std::move(turns_);
        return routes;
    }

private:
    struct Entry {
        SwitchId at;
        Lid lid;
    };

    // Adds the new base routing's turns to the former ones. False if they do not fit together.
    bool join_turns() {
        if (!refined_.turns || !base_.turns) return false;
        turns_ = std::make_shared<FabricTurns>(*refined_.turns);
        turns_->follow(topology_);
        const TurnGraph& added = base_.turns->graph();
        bool fit = added.channel_count() == turns_->graph().channel_count();
        for (const ChannelId from : NumberRange<ChannelId>(0, added.channel_count()))
            if (fit && turns_->far_end(from) && turns_->far_end(from) == base_.turns->far_end(from))
                added.for_each_after(from, [&](ChannelId to) {
                    fit = fit && (!turns_->far_end(to) || turns_->graph().try_add(from, to));
                });
        return fit;
    }

    bool begin_turns_anew() {
        turns_ = base_.turns ? std::make_shared<FabricTurns>(*base_.turns) : std::make_shared<FabricTurns>(topology_);
        turns_->follow(topology_);
        return base_.turns || turns_->load(base_.tables, base_.backbones);
    }

    [[nodiscard]] bool is_usable(SwitchPort exit) const {
        const ChannelId channel = turns_->channel_at(exit.id, exit.port);
        return channel && !topology_[exit].held_out && !is_recabled(exit);
    }

    [[nodiscard]] bool is_recabled(SwitchPort exit) const {
        const ChannelId was = refined_.turns ? refined_.turns->channel_at(exit.id, exit.port) : ChannelId{};
        return was && refined_.turns->far_end(was) != topology_.far_switch(exit);
    }

    [[nodiscard]] bool has_lost_a_cable(SwitchId at) const {
        for (const PortNum port : topology_.node_of(at).external_ports())
            if (refined_.turns->channel_at(at, port) && !is_usable({at, port})) return true;
        return false;
    }

    // Starts from the refined table, so that the work is in proportion to what has changed.
    void merge_table(SwitchId at) {
        const Lft& base = base_.tables[at];
        if (!former_.has(at) || former_[at].block_count() == 0) {
            for_each_difference(Lft(), base, [&](Lid lid) { unchecked_.push_back({at, lid}); });
            return;
        }
        const Lft &former = former_[at], &refined = refined_.tables[at];
        const bool has_moves = !refined.shares_with(former);
        Lft& table = tables_[at];
        if (has_moves) {
            table = refined;
            if (base.block_count() > 0) table.reserve(Lid{(base.block_count() * Lft::block_size) - 1});
        }
        for_each_difference(former, base, [&](Lid lid) {
            unchecked_.push_back({at, lid});
            if (!turns_->channel_at(at, base[lid])) drop(lid);  // it ends here now
            if (refined[lid] == former[lid]) table.amend(lid, base[lid]);
        });
        if (has_moves && (!refined_.turns || has_lost_a_cable(at)))
            for_each_difference(refined, former, [&](Lid lid) {
                if (!is_usable({at, refined[lid]})) table.amend(lid, base[lid]);
            });
    }

    void uncheck_every_move() {
        for (const SwitchId at : tables_.ids())
            for_each_difference(tables_[at], base_.tables[at], [&](Lid lid) { unchecked_.push_back({at, lid}); });
    }

    void check_entries() {
        const std::array<const Lfts*, 2> versions{&base_.tables, &tables_};
        std::vector<TurnGraph::Turn> missing;
        for (const auto [at, lid] : unchecked_) {
            missing.clear();
            for (const Lfts* tables : versions)
                list_missing_turns(topology_, *turns_, versions, lid, {at, (*tables)[at][lid]}, missing);
            const bool is_a_dead_end =
                tables_[at][lid] != base_.tables[at][lid] && !turns_->channel_at(at, base_.tables[at][lid]);
            if (is_a_dead_end || !turns_->graph().try_add_all(missing)) drop(lid);
        }
    }

    void drop(Lid lid) { dropped_.insert(lid); }

    void withdraw_dropped_lids() {
        if (dropped_.empty()) return;
        for (const SwitchId at : tables_.ids())
            for_each_difference(tables_[at], base_.tables[at], [&](Lid lid) {
                if (dropped_.contains(lid)) tables_[at].amend(lid, base_.tables[at][lid]);
            });
        dropped_.clear();
    }

    const Topology& topology_;
    const Lfts& former_;
    const Routes& refined_;
    const Routes& base_;
    Lfts tables_;
    std::shared_ptr<FabricTurns> turns_;
    std::vector<Entry> unchecked_;  // their turns may not all be in the graph
    absl::flat_hash_set<Lid> dropped_;
};

}  // namespace

std::optional<Routes> carry_over(const Topology& topology, const Lfts& former, const Routes& refined,
                                 const Routes& base) {
    return CarryOver(topology, former, refined, base).run();
}

Lfts without_moves(Lfts tables, const Lfts& base, const Lfts& refined) {
    for (const SwitchId at : refined.ids()) {
        if (!tables.has(at)) break;
        Lft& table = tables[at];
        if (table.shares_with(refined[at])) {
            table = base[at];
            continue;
        }
        for_each_difference(base[at], refined[at], [&](Lid lid) {
            if (table[lid] == refined[at][lid]) table.amend(lid, base[at][lid]);
        });
    }
    return tables;
}

}  // namespace weft
