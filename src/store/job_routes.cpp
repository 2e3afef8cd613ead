#include "store/job_routes.hpp"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "store/packing.hpp"

namespace weft::store {
namespace {

using PackedMoves = std::vector<std::tuple<Lid, PortNum, PortNum>>;

Edit edit_of_moves(Lid lid, const std::vector<MovedEntry>& moves) {
    PackedMoves packed;
    for (const MovedEntry& entry : moves) packed.emplace_back(entry.at, entry.base, entry.moved);
    return {std::to_string(lid.value()), pack(packed)};
}

}  // namespace

MovedEntries read_moved_entries(const Journal& journal) {
    MovedEntries entries;
    for (const Record& record : journal.read(Topic::job_routes)) {
        unsigned lid = 0;
        if (!absl::SimpleAtoi(record.key, &lid) || lid > last_unicast_lid.value()) continue;
        std::vector<MovedEntry>& moves = entries[Lid{lid}];
        for (const auto& [at, base, moved] : unpack<PackedMoves>(record.value).value_or(PackedMoves{}))
            moves.push_back({at, base, moved});
        std::ranges::sort(moves);
    }
    return entries;
}

MoveEdits edits_between(const MovedEntries& recorded, const MovedEntries& wanted) {
    MoveEdits edits;
    for (const auto& [lid, moves] : recorded)
        if (!wanted.contains(lid)) edits.after.push_back({std::to_string(lid.value())});
    const std::vector<MovedEntry> none;
    for (const auto& [lid, moves] : wanted) {
        const auto found = recorded.find(lid);
        const std::vector<MovedEntry>& old = found != recorded.end() ? found->second : none;
        if (old == moves) continue;
        std::vector<MovedEntry> both;
        std::ranges::set_union(old, moves, std::back_inserter(both));
        if (both != old) edits.before.push_back(edit_of_moves(lid, both));
        if (both != moves) edits.after.push_back(edit_of_moves(lid, moves));
    }
    return edits;
}

}  // namespace weft::store
