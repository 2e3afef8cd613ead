// Managers that are peers take orders, and are killed in the middle of them, while the links between them are lost,
// slow and split. No order that was answered may be lost, and no key that was revoked may come back.
#include <gtest/gtest.h>

#include "support/config_files.hpp"
#include "support/orders.hpp"
#include "system/campaign/peer_links.hpp"
#include "system/campaign/seeds.hpp"
#include "system/campaign/slow_disk.hpp"

namespace weft::test {
namespace {

// One thing that orders switch on and off: a port's membership in a tenant, or a drain.
struct Subject {
    std::optional<Drain> drain;
    Pkey pkey;
    PortRef host;

    unsigned orders = 0, open_orders = 0;
    bool is_wanted = false;
    // Of the last order: that it was answered, and that the answer said that each standby has it.
    bool is_answered = false, is_everywhere = false;
};

class PeerTrial {
public:
    explicit PeerTrial(std::uint64_t seed) : dice_(seed) {
        const Files files{{partitions_path, "Default=0x7fff, ipoib : ALL=full;\n"}};
        Config config = dice_.one_in(2) ? configured("", files) : Config{};
        for (unsigned count = dice_.between(2, 3); count > 0; --count) {
            config.priority = dice_.between(0, 2);
            Station& station = cluster_.add_station(config, cluster_.host(9 - (2 * count)));
            station.storage = std::make_unique<SlowDisk>(cluster_.loop, station, 1ms * dice_.between(1, 60));
        }
        cluster_.make_peers();
        for (const unsigned key : {0x10, 0x11})
            for (const std::size_t host : {0, 2, 3})
                subjects_.push_back({.pkey = Pkey{key}, .host = cluster_.host(host)});
        for (const char* leaf : {"leaf0000", "leaf0002"})
            subjects_.push_back({Drain{cluster_.fabric[cluster_.node(leaf)].node_info.node_guid, PortNum{3}}});
        for (Station& station : cluster_.stations) cluster_.restart(station);
        cluster_.loop.run_for(2s);
    }

    // Returns what went wrong, if anything.
    std::string run() {
        while (kills_in_mid_order < 5 && wrong_.empty()) play_a_round();
        mend_peer_links(cluster_);
        for (Station& station : cluster_.stations)
            if (!station.daemon) restart(station);
        pass_time(15s);
        const Station* last = master();
        if (last == nullptr) return "there is no master";
        for (const Subject& subject : subjects_) check_at_rest(subject, *last);
        for (const Station& station : cluster_.stations)
            for (const Diagnostic& trouble : station.status().troubles)
                if (trouble.code != Code("W2508")) fail(to_string(trouble));
        return wrong_.empty() ? cluster_.faults() : wrong_;
    }

    unsigned kills_in_mid_order = 0;

private:
    void play_a_round() {
        if (dice_.one_in(4)) tell(disturb_peer_links(cluster_, dice_));
        for (Station& station : cluster_.stations)
            if (!station.daemon && dice_.one_in(2)) restart(station);
        pass_time(dice_.one_in(3) ? dice_.moment() : 4s);
        Station* leader = master();
        if (leader == nullptr) return;
        for (const Subject& subject : subjects_)
            if (subject.is_everywhere && holds(*leader, subject) != subject.is_wanted &&
                !was_overruled(subject, *leader))
                fail(fmt::format("the master has lost the order for {}", name(subject)));

        for (unsigned count = dice_.between(1, 6); count > 0; --count) {
            give_order(*leader, dice_.one_of(subjects_));
            pass_time(count > 1 && dice_.one_in(2) ? 1500ms : 1us * dice_.between(0, 60'000));
        }
        if (dice_.one_in(8)) return leader->manager().order_handover({}, [](const OrderOutcome&) {});
        kills_in_mid_order += std::ranges::any_of(subjects_, &Subject::open_orders);
        Station& victim = dice_.one_in(4) ? dice_.one_of(cluster_.stations) : *leader;
        tell("kill " + victim.url);
        Cluster::kill(victim);
        if (&victim != leader) pass_time(8s);
        for (Subject& subject : subjects_) subject.open_orders = 0;
    }

    void give_order(Station& leader, Subject& subject) {
        subject.is_wanted = dice_.one_in(2);
        subject.is_answered = subject.is_everywhere = false;
        // Two orders that overlap may take effect in either sequence.
        const bool is_alone = subject.open_orders++ == 0;
        tell(fmt::format("{} {} at {}", subject.is_wanted ? "add" : "remove", name(subject), leader.url));
        const OrderCompletion done = [this, &subject, is_alone,
                                      number = ++subject.orders](const OrderOutcome& outcome) {
            tell(fmt::format("{}: {}", name(subject), text_of(outcome)));
            subject.open_orders -= subject.open_orders > 0;
            if (!outcome || !is_alone || number != subject.orders) return;
            subject.is_answered = true;
            subject.is_everywhere = text_of(outcome).find("W2509") == std::string::npos;
        };
        if (subject.drain)
            return subject.is_wanted ? leader.manager().order_drain(*subject.drain, done)
                                     : leader.manager().order_undrain(*subject.drain, done);
        TenantRequest request{.verb = TenantRequest::Verb::create_or_change, .pkey = subject.pkey};
        if (subject.is_wanted)
            request.added[guid_of(subject)] = {};
        else
            request.removed.insert(guid_of(subject));
        leader.manager().order_tenant(request,
                                      [done](const OrderOutcome& outcome, const TenantEffect&) { done(outcome); });
    }

    void pass_time(Duration duration) {
        const auto is_back = [this](const Subject& subject) {
            return !subject.drain && subject.is_answered && !subject.is_wanted && has_key(subject);
        };
        if (cluster_.loop.run_until([&] { return std::ranges::any_of(subjects_, is_back); }, duration))
            fail(fmt::format("the revoked key of {} is back", name(*std::ranges::find_if(subjects_, is_back))));
    }

    void check_at_rest(const Subject& subject, const Station& leader) {
        const bool is_held = holds(leader, subject);
        for (const Station& station : cluster_.stations)
            if (holds(station, subject) != is_held) fail("the managers disagree on " + name(subject));
        if (!subject.drain && has_key(subject) != is_held) fail("the fabric disagrees on " + name(subject));
        if (subject.is_answered && is_held != subject.is_wanted && !was_overruled(subject, leader))
            fail(fmt::format("the order for {} is lost", name(subject)));
    }

    // A removal that was ordered apart may beat it, but the status must say so.
    [[nodiscard]] bool was_overruled(const Subject& subject, const Station& leader) const {
        const std::string record =
            subject.drain ? store::key_of(*subject.drain) : key_of_member(subject.pkey, guid_of(subject));
        return subject.is_wanted && troubles_of(leader).find(record) != std::string::npos;
    }

    [[nodiscard]] bool holds(const Station& station, const Subject& subject) const {
        const ManagerStatus status = station.status();
        if (subject.drain) return std::ranges::count(station.storage->drains(), *subject.drain) > 0;
        const Tenant* tenant = tenants_of(*status.config).find(subject.pkey);
        return tenant != nullptr && tenant->role_of(guid_of(subject));
    }
    [[nodiscard]] bool has_key(const Subject& subject) const {
        return cluster_.fabric[subject.host].pkey_index(subject.pkey).has_value();
    }
    [[nodiscard]] Guid guid_of(const Subject& subject) const { return cluster_.fabric[subject.host].guid; }
    [[nodiscard]] std::string name(const Subject& subject) const {
        return subject.drain ? "the drain " + store::key_of(*subject.drain)
                             : fmt::format("{} in {}", cluster_.topology().name(subject.host.node), subject.pkey);
    }

    Station* master() {
        for (Station& station : cluster_.stations)
            if (station.daemon && station.status().subnet_is_up) return &station;
        return nullptr;
    }
    void restart(Station& station) {
        tell("restart " + station.url);
        dynamic_cast<SlowDisk&>(*station.storage).lose_pending();
        cluster_.restart(station);
    }
    void tell(const std::string& text) const {
        if (std::getenv("WEFT_TEST_LOG") != nullptr) fmt::print(stderr, "{} == {}\n", cluster_.clock(), text);
    }
    void fail(const std::string& what) {
        tell("violation: " + what);
        if (wrong_.empty()) wrong_ = what;
    }

    Dice dice_;
    std::vector<Subject> subjects_;
    Cluster cluster_{"fattree2 4 2 2"};
    std::string wrong_;
};

// Each seed makes five kills in the middle of orders.
TEST(PeerCampaign, LosesNoOrderThatWasAnswered) {
    for_each_seed("1-10", [](std::uint64_t seed) { return PeerTrial(seed).run(); });
}

}  // namespace
}  // namespace weft::test
