// Brings a term up to date with the intent, which may get a new version at any time. That takes two stages, since the
// settings for SMPs are needed during discovery, while the rest can be applied only to a fabric that is known.
#pragma once

#include <optional>

#include "intent/change.hpp"
#include "intent/rereader.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

class IntentIntake {
public:
    IntentIntake(IntentKeeper& intent, Rereader& rereader, Wanted& wanted, Devices& devices)
        : intent_(intent), rereader_(rereader), wanted_(wanted), devices_(devices) {}

    // Another manager may be master for a while, so the files must be read again before this one writes.
    void mark_files_stale() { rereader_.mark_stale(); }
    // Reads the files again if they are stale, and adopts the result.
    Task<> refresh() {
        co_await rereader_.refresh();
        adopt();
    }

    // Makes the newest version the wanted one. Safe at any stage of a term, but not in the middle of a pass.
    void adopt() {
        const Intent& newest = intent_.current();
        if (std::exchange(version_, newest.version) == newest.version) return;
        wanted_.drains = newest.planned->drains.list;
        wanted_.planned = newest.planned;
        wanted_.jobs = newest.jobs;
        const auto before = std::exchange(wanted_.config, newest.config);
        if (!differ_only_in_tenants(*before, *newest.config)) devices_.reconfigure(newest.config);
    }
    // Adopts it, and returns what differs in its settings from those at the last call.
    std::optional<IntentChange> take_change() {
        adopt();
        const bool is_first = std::exchange(is_first_change_, false);
        if (taken_ == wanted_.config) return std::nullopt;
        IntentChange change(std::exchange(taken_, wanted_.config), *wanted_.config);
        // Discovery has entered names and links under every version that came and went while it ran.
        if (is_first) change.links = change.node_names = true;
        change.only_tenants &= !is_first;
        return change;
    }

private:
    IntentKeeper& intent_;
    Rereader& rereader_;
    Wanted& wanted_;
    Devices& devices_;
    std::uint64_t version_ = 0;
    bool is_first_change_ = true;
    std::shared_ptr<const Config> taken_ = wanted_.config;
};

}  // namespace weft::sm
