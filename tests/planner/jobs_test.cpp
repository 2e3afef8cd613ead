#include "planner/job_planner.hpp"
#include "planner/site.hpp"
#include "verify/job_traffic.hpp"

namespace weft::test {
namespace {

using testing::Each;
using testing::HasSubstr;

struct JobSite : Site {
    explicit JobSite(std::string_view recipe, RoutingOptions chosen = {}) : Site(recipe, std::move(chosen)) {
        follow();
        first = installed;
    }

    PlanKind follow() { return carry_out(value_of(job_planner.plan(topology, installed))); }
    // No route is ever lost for a job's sake, and nothing waits.
    void place(const Hindrances& hindrances = {}) {
        for (int round = 0; round == 0 || job_planner.has_work_left(); ++round) {
            ASSERT_LT(round, 20);
            const PlanKind kind = carry_out(value_of(job_planner.place(topology, installed, jobs, hindrances)));
            EXPECT_EQ(text_of(plan.warnings), "");
            if (kind != PlanKind::refined) continue;
            EXPECT_EQ(lost, 0U);
            EXPECT_FALSE(waits(plan.transition));
        }
    }
    void start(std::vector<std::string> hosts) {
        jobs.push_back(std::make_shared<const JobRequest>(JobRequest{std::to_string(++started), std::move(hosts)}));
        place();
    }
    // Runs of up to `longest_run` neighbours go to a random job.
    std::vector<std::vector<std::string>> scatter(std::size_t count, std::size_t longest_run) {
        std::vector<std::vector<std::string>> lists(count);
        const Hosts hosts(topology);
        for (std::size_t at = 0; at < hosts.all().size();) {
            std::vector<std::string>& list = lists[random() % count];
            for (std::size_t left = 1 + (random() % longest_run); left > 0 && at < hosts.all().size(); --left)
                list.push_back(hosts.all()[at++].name);
        }
        return lists;
    }
    std::vector<std::string> all_hosts_shuffled() {
        std::vector<std::string> hosts = scatter(1, 1).front();
        std::ranges::shuffle(hosts, random);
        return hosts;
    }
    void start_scattered(std::size_t count, std::size_t longest_run) {
        for (auto& hosts : scatter(count, longest_run)) start(std::move(hosts));
    }
    void end_all() {
        jobs.clear();
        place();
    }
    void take_over() {
        MovedEntries moves;
        if (plan.routes_without_jobs) moves = find_moved_entries(topology, plan.routes_without_jobs->tables, installed);
        job_planner = JobPlanner(options);
        job_planner.recall(std::move(moves));
        follow();
    }
    [[nodiscard]] double shift(const Lfts& tables) const {
        return mean_by_ports(measure_shifts(topology, tables, plan.jobs->ports), plan.jobs->ports);
    }

    JobPlanner job_planner{options};
    JobRequests jobs;
    Lfts first;
    unsigned started = 0;
};

TEST(JobRoutes, GiveScatteredRingsTheWholeRateAndAllToAllMore) {
    for (const char* recipe : {"fattree3 8", "fattree2 12 8 8"}) {
        JobSite site(recipe);
        site.start_scattered(3, 4);
        EXPECT_LT(mean_by_ports(site.plan.jobs->rings_before, site.plan.jobs->ports), 0.8) << recipe;
        EXPECT_THAT(measure_rings(site.topology, site.installed, site.plan.jobs->ports), Each(1.0)) << recipe;
        EXPECT_GT(site.shift(site.installed), site.shift(site.first)) << recipe;
        site.end_all();
        EXPECT_EQ(site.installed, site.first) << recipe;
        EXPECT_EQ(site.plan.routes_without_jobs, nullptr);
    }
}

TEST(JobRoutes, MoveOnlyEntriesForTheJobThatStartsOrEnds) {
    JobSite site("fattree3 6");
    const auto expect_moves_only_for = [&](const Lfts& before, const JobPorts& job) {
        std::set<Lid> own;
        for (const EndPortId port : job.rails.front()) own.insert(site.topology[port].lid);
        for (const auto& [lid, moves] : find_moved_entries(site.topology, before, site.installed))
            EXPECT_TRUE(own.contains(lid)) << fmt::to_string(lid);
    };
    for (const auto& hosts : site.scatter(3, 2)) {
        const Lfts before = site.installed;
        site.start(hosts);
        expect_moves_only_for(before, site.plan.jobs->ports.back());
    }
    ASSERT_NE(site.installed, site.first);
    const Lfts before = site.installed;
    const JobPorts ended = site.plan.jobs->ports.front();
    site.jobs.erase(site.jobs.begin());
    site.place();
    expect_moves_only_for(before, ended);
}

TEST(JobRoutes, OutlastARepairAndArePlacedAgainBehindIt) {
    JobSite site("fattree2 8 4 6");
    site.start_scattered(2, 2);
    const PortRef trunk = site.some_trunk();
    const auto mend = site.cut(trunk);
    EXPECT_EQ(site.follow(), PlanKind::repaired);
    EXPECT_NE(site.plan.routes_without_jobs, nullptr);
    EXPECT_TRUE(site.job_planner.has_work_left());
    site.place();
    EXPECT_THAT(site.plan.jobs->rings, Each(1.0));
    mend();
    site.follow();
    site.end_all();
    EXPECT_EQ(site.installed, site.first);
}

TEST(JobRoutes, AreKeptByTheNextManagerWhichCanTakeThemBack) {
    JobSite site("fattree3 6");
    site.start_scattered(2, 2);
    const Lfts refined = site.installed;
    ASSERT_NE(refined, site.first);
    site.take_over();
    site.place();
    EXPECT_EQ(site.installed, refined);
    site.end_all();
    EXPECT_EQ(site.installed, site.first);
}

TEST(JobRoutes, AreFinishedByTheNextManagerIfOnlySomeWereWritten) {
    JobSite site("fattree2 8 4 4");
    site.start(site.all_hosts_shuffled());
    for (const SwitchId at : site.installed.ids())
        if (at.value() % 2 == 0) site.installed[at] = site.first[at];
    ASSERT_LT(std::ranges::min(measure_rings(site.topology, site.installed, site.plan.jobs->ports)), 1.0);
    site.take_over();
    site.place();
    EXPECT_THAT(site.plan.jobs->rings, Each(1.0));
}

TEST(JobRoutes, StayOffACableThatHasBecomeSlow) {
    JobSite site("fattree2 8 4 4");
    const PortRef trunk = site.some_trunk();
    const PortRef far = site.topology[trunk].peer;
    LinkTraits link = site.topology[trunk].link;
    link.rate.width = Width::x2;
    site.topology.connect(trunk, far, link);
    site.follow();
    site.start(site.all_hosts_shuffled());
    ASSERT_NE(site.plan.routes_without_jobs, nullptr);
    site.cut(trunk);
    site.follow();
    EXPECT_TRUE(verify(site.topology, *site.plan.routes).passed());
}

TEST(JobRoutes, LeaveASwitchThatTakesNoWritesAlone) {
    JobSite site("fattree2 8 4 4");
    const SwitchId leaf = site.topology[site.topology.owner_of(lid_named(site.topology, "node00005"))].attachment.id;
    site.jobs = {std::make_shared<const JobRequest>(JobRequest{"1", site.all_hosts_shuffled()})};
    site.place({.frozen = {leaf}});
    EXPECT_NE(site.installed, site.first);
    EXPECT_EQ(site.installed[leaf], site.first[leaf]);
}

TEST(JobRoutes, SayWhyNothingMovesOnSeveralVls) {
    JobSite site("torus 5x5 2", {.engines = {"dfsssp"}, .qos = true});
    ASSERT_GT(site.plan.routes->vls->count, 1U);
    site.start_scattered(2, 2);
    EXPECT_THAT(site.plan.jobs->refusal, HasSubstr("several VLs"));
    EXPECT_EQ(site.installed, site.first);
}

// Site judges each plan, and each state on the way to it.
TEST(JobRoutes, StaySafeThroughAnyMixOfJobsAndFaults) {
    for (unsigned seed = 0; const char* recipe : {"fattree3 4", "fattree3 6 --fail-links 10", "fattree2 6 4 3",
                                                  "torus 3x4 2", "random 12 4 2", "random 16 3 1"}) {
        SCOPED_TRACE(recipe);
        JobSite site(recipe);
        site.random.seed(++seed);
        std::function<void()> mend;
        for (int step = 0; step < 30 && !HasFailure(); ++step) {
            const unsigned choice = site.random() % 8;
            if (choice < 3) {
                std::vector<std::string> hosts = site.scatter(2, 3).front();
                if (choice == 0) std::ranges::shuffle(hosts, site.random);
                site.start(std::move(hosts));
                continue;
            }
            if (choice == 3 && !site.jobs.empty())
                site.jobs.erase(site.jobs.begin() + (site.random() % site.jobs.size()));
            if (choice == 4) site.take_over();
            if (choice > 4 && mend)
                std::exchange(mend, nullptr)();
            else if (choice > 4)
                mend = site.cut(site.some_trunk());
            site.follow();
            site.place();
        }
        site.end_all();
        EXPECT_EQ(site.plan.routes_without_jobs, nullptr);
    }
}

}  // namespace
}  // namespace weft::test
