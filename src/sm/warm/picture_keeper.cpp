#include "sm/warm/picture_keeper.hpp"

#include "sm/warm/picture.hpp"

namespace weft::sm {
namespace {

// Passes come in bursts, and go first.
constexpr Duration pause_after_snapshot = 20ms;
constexpr Duration longest_flush = 1s;
constexpr std::size_t records_per_slice = 16;

// The way from one snapshot's records to the next one's. Snapshots share what has not changed, which is passed over.
class Redrawing {
public:
    Redrawing(store::Journal& journal, std::shared_ptr<const Snapshot> before, std::shared_ptr<const Snapshot> now)
        : journal_(journal),
          before_(before && before->term == now->term ? std::move(before) : nullptr),
          now_(std::move(now)) {}

    [[nodiscard]] bool is_done() const { return is_done_; }

    void advance() {
        if (!encoder_) begin();
        const std::vector<SwitchId>& switches = encoder_->switches();
        for (const std::size_t most = records_.size() + records_per_slice; next_ < switches.size(); ++next_) {
            if (records_.size() == most) return;
            if (!before_ || has_changed(switches[next_])) records_.push_back(encoder_->record_of(switches[next_]));
        }
        records_.push_back(encoder_->summary());
        write();
        is_done_ = true;
    }

private:
    static bool has_switch(const Topology& topology, SwitchId id) {
        return id.value() < topology.switches().size() && topology[id].present;
    }

    void begin() {
        encoder_.emplace(*now_);
        if (!before_) return;
        bool has_same_switches = true;
        for (const SwitchId id : now_->topology->switches()) {
            const bool was_present = has_switch(*before_->topology, id);
            if (was_present == has_switch(*now_->topology, id)) continue;
            has_same_switches = false;
            if (was_present) edits_.push_back({PictureEncoder::key_of(*before_->topology, id)});
        }
        // Each record has an SL for every switch.
        const Shared<VlAssignment>&vls = now_->routes->vls, &old_vls = before_->routes->vls;
        if (!(vls->sls.empty() && old_vls->sls.empty()) && !(vls.shares_with(old_vls) && has_same_switches))
            before_ = nullptr;
    }

    [[nodiscard]] bool has_changed(SwitchId id) const {
        const Topology &topology = *now_->topology, &old = *before_->topology;
        const Lfts &tables = pictured_routes(*now_).tables, &old_tables = pictured_routes(*before_).tables;
        const NodeId node = topology[id].node;
        const auto has_new_lid = [&](EndPortId port) { return port && topology[port].lid != old[port].lid; };
        return !has_switch(old, id) || &topology[node] != &old[node] ||
               !now_->records[node].shares_with(before_->records[node]) || !tables.has(id) || !old_tables.has(id) ||
               !tables[id].shares_with(old_tables[id]) || has_new_lid(topology[id].management) ||
               std::ranges::any_of(topology[node].ports, has_new_lid, &Port::delivers_to);
    }

    void write() {
        if (!before_) return journal_.replace(store::Topic::fabric, std::move(records_));
        for (store::Record& record : records_) edits_.push_back({std::move(record.key), std::move(record.value)});
        journal_.apply(store::Topic::fabric, std::move(edits_));
    }

    store::Journal& journal_;
    std::shared_ptr<const Snapshot> before_, now_;  // with no `before_`, all records are replaced
    std::optional<PictureEncoder> encoder_;
    std::size_t next_ = 0;
    std::vector<store::Record> records_;
    std::vector<store::Edit> edits_;
    bool is_done_ = false;
};

}  // namespace

void PictureKeeper::follow(std::shared_ptr<const Snapshot> snapshot) {
    latest_ = std::move(snapshot);
    if (keeping_up_.done()) keeping_up_ = keep_up();
    due_.ring_after(pause_after_snapshot);
}

void PictureKeeper::stop() {
    keeping_up_ = {};
    latest_ = written_ = nullptr;
}

Task<> PictureKeeper::flush() {
    for (const Instant limit = loop_.now() + longest_flush; written_ != latest_ && loop_.now() < limit;) {
        due_.ring();
        co_await sleep_for(loop_, 1ms);
    }
}

Task<> PictureKeeper::keep_up() {
    while (true) {
        co_await due_.wait();
        const std::shared_ptr<const Snapshot> snapshot = latest_;
        const auto redrawing = std::make_shared<Redrawing>(journal_, written_, snapshot);
        const Offload::Job slice = [redrawing] { redrawing->advance(); };
        while (!redrawing->is_done()) co_await thread_.run(slice);
        written_ = snapshot;
    }
}

}  // namespace weft::sm
