#include "routing/transition/transition.hpp"

#include <map>
#include <set>

#include "routing/graph/helpers.hpp"
#include "routing/repair.hpp"

namespace weft {
namespace {

using namespace test;

// Carries out a transition one write at a time, in shuffled order, and judges every moment by following packets.
// Whatever a packet may have done since the last drain still counts; while routes are broken, since the last wave.
class Rehearsal {
public:
    Rehearsal(const Topology& topology, Lfts installed, const Routes& wanted)
        : topology_(topology), tables_(std::move(installed)), wanted_(wanted) {}

    std::size_t writes = 0, waits = 0;
    bool lost_packets = false;

    void run(std::mt19937& random) {
        Transition transition = plan_transition(topology_, tables_, wanted_);
        // Tables that start unsafe may stay so until the first drain, but must gain no turn.
        bool was_safe = look();
        const bool mends_a_fault = lost_packets;
        for (std::size_t index = 0; index <= transition.size(); ++index) {
            Wave wave = index < transition.size() ? transition[index] : remainder();
            std::ranges::shuffle(wave.writes, random);
            for (const BlockWrite& write : wave.writes) {
                const std::size_t turns_before = turns_.size();
                tables_[write.at].set_block(write.index, write.ports);
                ASSERT_TRUE(look() || (!was_safe && turns_.size() == turns_before)) << "wave " << index;
                ++writes;
            }
            if (!wave.then_wait && !(mends_a_fault && was_safe)) continue;
            waits += wave.then_wait ? 1 : 0;
            waiting_.clear();
            turns_.clear();
            ASSERT_TRUE(was_safe = look());
        }
    }

private:
    using Buffer = std::pair<SwitchPort, Vl>;  // at the receiving end

    [[nodiscard]] Wave remainder() const {
        Wave wave;
        for (const SwitchId at : topology_.switches())
            for (const std::size_t index : tables_[at].differing_blocks(wanted_.tables[at]))
                wave.writes.push_back({at, static_cast<std::uint16_t>(index), wanted_.tables[at].block(index)});
        return wave;
    }

    // Packets wait only between switches, so the source is a buffer on port 0.
    bool look() {
        for (const SwitchId from : topology_.switches())
            for (const EndPortId id : topology_.end_ports())
                if (topology_[from].present && topology_.is_destination(id))
                    waiting_.insert({topology_[id].lid,
                                     wanted_.vls->sl_between(from, topology_[id].attachment.id),
                                     {{from, management_port}, Vl{}}});
        for (std::vector open(waiting_.begin(), waiting_.end()); !open.empty();) {
            const auto [lid, sl, buffer] = open.back();
            open.pop_back();
            const SwitchPort exit{buffer.first.id, tables_[buffer.first.id][lid]};
            const SwitchPort far = exit.port == no_port ? SwitchPort{} : topology_.far_switch(exit);
            lost_packets = lost_packets || (!far && exit != topology_[topology_.owner_of(lid)].attachment);
            if (!far) continue;
            const Buffer next{far, wanted_.vls->vl_for(topology_, exit.id, buffer.first.port, exit.port, sl)};
            if (buffer.first.port != management_port) turns_.emplace(buffer, next);
            if (waiting_.insert({lid, sl, next}).second) open.emplace_back(lid, sl, next);
        }
        return is_acyclic();
    }

    [[nodiscard]] bool is_acyclic() const {
        std::map<Buffer, int> entering;
        for (const auto& [from, to] : turns_) entering[from] += 0, ++entering[to];
        std::vector<Buffer> free;
        for (const auto& [buffer, count] : entering)
            if (count == 0) free.push_back(buffer);
        for (std::size_t index = 0; index < free.size(); ++index)
            for (auto turn = turns_.lower_bound({free[index], {{SwitchId{0}, {}}, {}}});
                 turn != turns_.end() && turn->first == free[index]; ++turn)
                if (--entering[turn->second] == 0) free.push_back(turn->second);
        return free.size() == entering.size();
    }

    const Topology& topology_;
    Lfts tables_;
    const Routes& wanted_;
    std::set<std::tuple<Lid, Sl, Buffer>> waiting_;
    std::set<std::pair<Buffer, Buffer>> turns_;
};

class Transitions : public testing::Test {
protected:
    Rehearsal rehearse(const Topology& topology, const Lfts& installed, const Routes& wanted) {
        Rehearsal rehearsal(topology, installed, wanted);
        rehearsal.run(random);
        return rehearsal;
    }

    Topology small_fabric() {
        constexpr std::array shapes{"torus 3x3 1",   "ring 6 1",       "random 9 3 1",
                                    "random 10 4 1", "fattree2 4 1 3", "mesh 3x3 1"};
        const auto shape = shapes[random() % shapes.size()];
        Topology topology = generated(fmt::format("{} --shuffle-ports --seed {}", shape, random() % 1000));
        // Spread over two blocks.
        for (const EndPortId id : topology.end_ports())
            if (random() % 2 == 0) topology.set_lid(id, topology[id].lid + 64);
        return topology;
    }

    std::mt19937 random{1};
};

TEST_F(Transitions, AreSafeAfterEveryWriteBetweenAnyTwoEngines) {
    constexpr std::array safe{"auto", "updn", "dnup", "nue"}, any{"auto", "updn", "sssp", "minhop"};
    std::size_t waits = 0;
    for (int round = 0; round < 24 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        Topology topology = small_fabric();
        const Routes before = *find_engine(any[random() % any.size()])->route(topology, {});
        if (round % 2 == 0) topology.disconnect(random_cable(topology, random));
        waits += rehearse(topology, before.tables, sound_routes(safe[random() % safe.size()], topology)).waits;
    }
    EXPECT_GT(waits, 0U);
}

TEST_F(Transitions, AreSafeWhereASwitchKeepsAnEmptyTable) {
    for (int round = 0; round < 24 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const Topology topology = small_fabric();
        const SwitchId frozen{random() % topology.switches().size()};
        // The old routes avoid it, and the new ones lead into it.
        Topology without = topology;
        without.set_present(frozen, false);
        Routes before = sound_routes("updn", without), wanted = sound_routes("nue", topology);
        before.tables[frozen] = wanted.tables[frozen] = {};
        wanted.turns = nullptr;
        rehearse(topology, before.tables, wanted);
    }
}

TEST_F(Transitions, LeaveRandomTablesWithoutAddingToTheirLoops) {
    for (int round = 0; round < 6 && !HasFailure(); ++round) {
        const Topology topology = small_fabric();
        const Routes wanted = sound_routes("auto", topology);
        Lfts garbage = wanted.tables;
        for (const SwitchId at : topology.switches())
            for (PortNum& port : garbage[at].edit_entries())
                port = PortNum{random() % topology.node_of(at).ports.size()};
        EXPECT_EQ(rehearse(topology, garbage, wanted).waits, 1U);
    }
}

TEST_F(Transitions, MoveRoutesOffAHeldOutCableAndBackWithoutLoss) {
    int held_to_no_loss = 0;
    for (int round = 0; round < 16 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        Topology topology = small_fabric();
        const Routes before = sound_routes("auto", topology);
        Repairer repairer(topology, before);
        const PortRef cable = random_cable(topology, random);
        topology.hold_out(cable, true);
        if (SwitchGraph(topology).pieces().size() > 1) continue;
        const Result<Repair, Refusal> repair = repairer.repair(topology);
        // A new backbone may need turns that cannot be had while the old routes are there.
        const bool may_lose = repair->routes.backbones != before.backbones;
        held_to_no_loss += !may_lose;
        EXPECT_TRUE(!rehearse(topology, before.tables, repair->routes).lost_packets || may_lose);
        topology.hold_out(cable, false);
        EXPECT_TRUE(!rehearse(topology, repair->routes.tables, before).lost_packets || may_lose);
    }
    EXPECT_GT(held_to_no_loss, 2);
}

TEST_F(Transitions, AreSafeOnSeveralVls) {
    const RoutingOptions options{.qos = true};
    for (int round = 0; round < 6 && !HasFailure(); ++round) {
        Topology topology = generated(round % 2 == 0 ? "ring 7 1" : "torus 5x2 1");
        const Routes before = sound_routes("dfsssp", topology, options);
        Repairer repairer(topology, before);
        topology.hold_out(random_cable(topology, random), true);
        const Result<Repair, Refusal> repair = repairer.repair(topology);
        rehearse(topology, before.tables, repair->routes);
    }
}

TEST_F(Transitions, WriteFewBlocksTwiceAndNeverWaitForOneCableOfATree) {
    const Topology whole = generated("fattree3 8");
    const Routes before = sound_routes("auto", whole);
    for (int round = 0; round < 30; ++round) {
        Topology topology = whole;
        topology.disconnect(random_cable(topology, random));
        const Routes after = Repairer(whole, before).repair(topology)->routes;
        std::set<std::pair<SwitchId, unsigned>> blocks;
        std::size_t writes = 0;
        for (const Wave& wave : plan_transition(topology, before.tables, after)) {
            EXPECT_FALSE(wave.then_wait) << round;
            for (const BlockWrite& write : wave.writes) blocks.emplace(write.at, write.index), ++writes;
        }
        EXPECT_LE(writes, blocks.size() * 3 / 2);
    }
}

TEST_F(Transitions, AreEmptyWhereNothingIsReplaced) {
    const Topology topology = generated("torus 5x3 1");
    const Routes wanted = sound_routes("auto", topology);
    EXPECT_TRUE(plan_transition(topology, {}, wanted).empty());
    EXPECT_TRUE(plan_transition(topology, wanted.tables, wanted).empty());
    EXPECT_TRUE(plan_transition(topology, SwitchGraph(topology).delivery_tables(), wanted).empty());
}

}  // namespace
}  // namespace weft
