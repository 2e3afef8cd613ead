// Random fabrics, managers, orders and faults. Then the faults stop, and everything must come right.
// WEFT_SEEDS=17 or WEFT_SEEDS=1-10000 chooses the seeds, and WEFT_TEST_LOG=1 tells the story of each.
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "system/campaign/fabric_faults.hpp"
#include "system/campaign/findings.hpp"
#include "system/campaign/managers.hpp"
#include "system/campaign/operator.hpp"
#include "system/campaign/peer_links.hpp"
#include "system/campaign/scheduler.hpp"
#include "system/campaign/seeds.hpp"
#include "system/campaign/service_levels.hpp"
#include "system/campaign/virtual_machines.hpp"
#include "verify/traffic.hpp"

namespace weft::test {
namespace {

constexpr Duration time_to_converge = 120s;
// Longer than a sweep's interval, so that a sweep sees the result.
constexpr Duration time_to_stay = 11s;
// Of a fresh routing's bandwidth. To keep working routes in place is worth a little.
constexpr double least_share = 0.9;
// Routes that grew out of a stranger's tables never had it, and are kept down to this.
constexpr double least_share_after_leftovers = 0.8;

class Trial {
public:
    explicit Trial(std::uint64_t seed) : scene_(seed), scheduler_(scene_, seed) {
        fabric_.on_refusal([this](const std::string& what) { scene_.tell("refused: {}", what); });
        fabric_.excuse_while([this] { return writes_are_blind(); });
        watch_.start_after({});
    }

    // Returns what went wrong, if anything.
    std::string run() {
        for (unsigned events = dice_.between(1, 14); events > 0; --events) {
            wait_a_moment();
            scheduler_.act();
            levels_.follow();
            strike();
        }
        wait_a_moment();
        fabric_faults_.stop(is_healed_);
        managers_.stop_faults();
        mend_peer_links(cluster_);
        // Otherwise stray Sets are left to the audit.
        if (Station* master = scene_.master(); master != nullptr && dice_.one_in(2)) operator_.sweep(*master);

        std::string wrong = converge(time_to_converge);
        if (wrong.empty()) {
            cluster_.loop.run_for(time_to_stay);
            wrong = converge(2s);
        }
        if (wrong.empty()) wrong = scheduler_.end_all(*scene_.master());
        if (wrong.empty()) wrong = converge(2s);
        if (wrong.empty() && is_healed_) wrong = wrong_with_bandwidth(*scene_.master());
        if (wrong.empty()) wrong = FindingsCheck(scene_).wrong_at_rest();
        if (wrong.empty()) return "";
        return fmt::format("{} ({}, {})", wrong, scene_.recipe, counted(cluster_.stations.size(), "manager"));
    }

private:
    // No order of writes is safe while two masters write to one piece of the fabric, just after a master's own cable
    // has moved, or while SLs change. All must still leave no loop behind.
    bool writes_are_blind() {
        if (managers_.two_masters_meet()) scene_.blind_until = scene_.now() + blind_for;
        return levels_.follow() || scene_.now() < scene_.blind_until;
    }

    // A master's SLs must be known before it is killed.
    void wait_a_moment() {
        for (unsigned count = scene_.has_virtual_ports ? dice_.between(0, 3) : 0; count > 0; --count) {
            cluster_.loop.run_for(dice_.moment() / 64);
            machines_.strike();
        }
        cluster_.loop.run_for(dice_.moment());
        levels_.follow();
    }

    void strike() {
        if (managers_.are_peers() && dice_.one_in(4)) scene_.tell("{}", disturb_peer_links(cluster_, dice_));
        const unsigned kind = dice_.between(0, 15);
        if (kind < 9) return fabric_faults_.strike();
        Station* master = scene_.master();
        if (kind < 12 || master == nullptr) return managers_.disturb(dice_.one_of(cluster_.stations));

        // The next manager must carry on from an order that is half done, or without a device that is silent.
        kind < 15 ? operator_.give_order(*master) : fabric_faults_.silence_one();
        if (kind < 14) return;
        wait_a_moment();
        managers_.disturb(*master);
    }

    std::string converge(Duration limit) {
        for (const Instant end = scene_.now() + limit;; cluster_.loop.run_for(1s)) {
            // Links that were just restored must have trained, or the fabric would look smaller than it is.
            cluster_.loop.run_for(10ms);
            if (!scene_.violation.empty()) return scene_.violation;
            levels_.follow();
            std::string wrong = cluster_.faults();
            if (wrong.empty()) wrong = managers_.wrong_roles(*scene_.master());
            if (wrong.empty()) wrong = wrong_for_hosts();
            if (wrong.empty()) wrong = tenants_.wrong_at_rest();
            if (wrong.empty()) wrong = machines_.wrong_at_rest(*scene_.master());
            if (wrong.empty()) wrong = operator_.wrong_at_rest(*scene_.master());
            if (wrong.empty()) wrong = scheduler_.wrong_at_rest(*scene_.master());
            if (wrong.empty() || !fabric_.refusals().empty() || scene_.now() >= end) return wrong;
        }
    }

    std::string wrong_for_hosts() {
        for (const Host& host : scene_.hosts) {
            const std::string who = scene_.topology.name(host.at().node);
            if (!host.knows_its_friend()) return who + " gets no path";
            for (const auto& [mgid, lid] : host.groups()) {
                if (lid == Lid{}) return fmt::format("{} cannot join {}", who, mgid);
                const sim::Delivery delivery = fabric_.send_data({host.at(), lid});
                for (const Host& other : scene_.hosts)
                    if (const auto copies = delivery.copies(other.at());
                        copies != (&other != &host && other.groups().contains(mgid) ? 1U : 0U))
                        return fmt::format("{} gets {} of what {} sends to {}", scene_.topology.name(other.at().node),
                                           counted(copies, "copy", "copies"), who, mgid);
            }
        }
        return "";
    }

    // Against a first bring-up with the same drains. Where routes cannot move without harm, W4207 says so.
    [[nodiscard]] std::string wrong_with_bandwidth(const Station& master) const {
        constexpr std::size_t patterns = 200;
        const auto snapshot = master.status().snapshot;
        const Topology& topology = *snapshot->topology;
        const auto first = Planner(master.config.routing).plan(topology, {});
        if (!first) return first.error().cause;
        const double share = measure_bandwidth(topology, snapshot->routes->tables, patterns).random /
                             measure_bandwidth(topology, first->routes->tables, patterns).random;
        const double least = scene_.has_leftovers ? least_share_after_leftovers : least_share;
        if (share >= least || master.log.count("W4207") > 0) return "";
        return fmt::format("the healed fabric has {:.0f}% of its first bandwidth", share * 100);
    }

    Scene scene_;
    Scheduler scheduler_;
    Dice& dice_ = scene_.dice;
    Cluster& cluster_ = scene_.cluster;
    sim::Fabric& fabric_ = scene_.fabric;
    bool is_healed_ = dice_.one_in(2);
    ServiceLevels levels_{scene_};
    Tenants tenants_{scene_};
    VirtualMachines machines_{scene_};
    Managers managers_{scene_, tenants_.policy()};
    Operator operator_{scene_, tenants_};
    FabricFaults fabric_faults_{scene_};
    Timer watch_{cluster_.loop, [this] {
                     writes_are_blind();
                     watch_.start_after(100ms);
                 }};
};

TEST(Campaign, ConvergesOnceTheFaultsStop) {
    for_each_seed("1-100", [](std::uint64_t seed) { return Trial(seed).run(); });
}

}  // namespace
}  // namespace weft::test
