#include <gmock/gmock.h>

#include <random>

#include "store/folder_storage.hpp"
#include "support/kill_points.hpp"
#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::store {
namespace {

using testing::SizeIs;

// A cache folder that can be written as a manager does, and can follow another.
class Replica {
public:
    [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
    [[nodiscard]] std::filesystem::path file() const { return path() / "weft.db"; }
    [[nodiscard]] JournalPosition position() const { return *StateFile::last_position(file()); }
    [[nodiscard]] JournalUpdate update_after(JournalPosition last) const {
        return *StateFile::update_after(file(), last);
    }

    // One run of a manager. `work` gets the storage, and a function that lets it write.
    void run(const std::function<void(FolderStorage&, const std::function<void()>&)>& work) const {
        EventLoop loop{EventLoop::Time::simulated};
        FolderStorage storage(path(), loop, log.log());
        work(storage, [&loop] { loop.run_for(1s); });
    }

    Result<Done, FileFault> take(const std::function<JournalUpdate()>& update) const {
        FolderWriter writer(path(), log.log());
        writer.open();
        return writer.follow(update());
    }

    // Returns whether it needed a whole copy.
    bool catch_up_with(const Replica& leader) const {
        JournalUpdate update;
        const auto taken = take([&] { return update = leader.update_after(position()); });
        EXPECT_TRUE(taken) << taken.error().cause;
        return update.whole_copy.has_value();
    }

    // What a manager would start from.
    [[nodiscard]] auto contents() const {
        FolderCopy copy(path(), log.log());
        std::vector<LidEntry> lids = copy.lids();
        std::ranges::sort(lids);
        return std::tuple(lids, copy.drains_and_cables(), copy.keys(), copy.take_registrations(), copy.take_events(),
                          test::contents_of(path() / "partitions.applied"),
                          test::contents_of(path() / "options.applied"));
    }

    test::RecordedLog log;

private:
    test::ScratchFolder folder_;
};

// Few ports, so that later changes often hit the rows of earlier ones.
class RandomChanges {
public:
    explicit RandomChanges(unsigned seed) : random_(seed) {}

    unsigned below(unsigned limit) { return random_() % limit; }

    // As a manager does, it saves its policy at each start. Half of the GUIDs are negative to SQLite.
    void run_manager(const Replica& replica) {
        replica.run([&](FolderStorage& storage, const auto& let_write) {
            storage.save_partitions(std::to_string(below(2)));
            storage.save_options(std::to_string(below(2)));
            for (unsigned left = below(12); left > 0; --left) {
                change(storage);
                if (below(3) == 0) let_write();
            }
            let_write();
            const Storage::Values written = StateFile::peek(replica.file())->values;
            EXPECT_THAT(*written.lids, testing::UnorderedElementsAreArray(storage.lids()));
            EXPECT_EQ(*written.drains, storage.drains_and_cables());
            EXPECT_EQ(*written.keys, storage.keys());
        });
    }

private:
    Guid guid() { return Guid{(std::uint64_t{below(2)} << 63) + 1 + below(4)}; }
    Drain port() { return {guid(), PortNum{below(3)}}; }

    void change(FolderStorage& storage) {
        switch (below(6)) {
            case 0: return storage.save_lids(changed(storage.lids()));
            case 1: return storage.save_drains(changed(storage.drains_and_cables()));
            case 2: return storage.save_keys(changed(storage.keys()));
            case 3:
                return storage.keep(Membership{.member = guid(), .join_state = static_cast<std::uint8_t>(below(4))});
            case 4: return storage.drop(Membership{.member = guid()});
            default: return storage.save_event({{}, Severity::warning, std::string(below(3), 'e')});
        }
    }

    std::vector<LidEntry> changed(std::vector<LidEntry> lids) {
        const Guid owner = guid();
        const Lid lid{1 + below(8)};
        std::erase_if(lids, [&](const LidEntry& entry) { return entry.port == owner || entry.first == lid; });
        lids.push_back({owner, lid, lid, below(3)});
        return lids;
    }

    Drains changed(Drains drains) {
        if (!drains.list.empty() && below(2) == 0)
            drains.list.erase(drains.list.begin() + below(drains.list.size()));
        else
            drains.list.push_back(port());
        drains.cables.resize(below(3), {port(), port()});
        return drains;
    }

    KeyRecords changed(KeyRecords keys) {
        if (below(3) == 0) keys.held = std::exchange(keys.pending, {});
        keys.pending.insert({guid(), 1 + below(2)});
        keys.neighbours[{guid(), PortNum{1}}] = {guid(), PortNum{2}};
        keys.neighbours.erase({guid(), PortNum{1}});
        return keys;
    }

    std::mt19937 random_;
};

void overflow_journal(const Replica& replica) {
    replica.run([](FolderStorage& storage, const auto& let_write) {
        for (const char letter : {'a', 'b', 'c'}) {
            storage.save_partitions(std::string(most_journal_bytes / 2, letter));
            let_write();
        }
        storage.save_partitions("short");
    });
}

TEST(Journal, KeepsAFollowerEqualToItsLeaderThroughRestartsKillsTrimmingAndChangesOfRole) {
    unsigned kills = 0, whole_copies = 0, continuations = 0;
    for (unsigned seed = 1; seed <= 12 && !HasFailure(); ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        RandomChanges random(seed);
        const Replica one, other;
        const Replica *leader = &one, *follower = &other;
        random.run_manager(*leader);
        bool needs_copy = true;
        for (unsigned round = 0; round < 12; ++round) {
            switch (random.below(12)) {
                case 0:  // the follower takes orders of its own, while the two are apart
                    random.run_manager(*follower);
                    follower->run([](FolderStorage& storage, const auto&) { storage.save_event({}); });
                    needs_copy = true;
                    break;
                case 1:
                    overflow_journal(*leader);
                    needs_copy = true;
                    break;
                case 2:
                case 3:
                case 4: {
                    RandomChanges doomed(random.below(1'000'000));
                    kills += test::dies_at_kill_point(1 + random.below(80), [&] { doomed.run_manager(*leader); });
                    break;
                }
                default: break;
            }
            random.run_manager(*leader);
            if (random.below(4) == 0) continue;
            const bool was_tried = random.below(2) == 0;
            if (was_tried)
                kills += test::dies_at_kill_point(1 + random.below(50), [&] { follower->catch_up_with(*leader); });

            const bool took_copy = follower->catch_up_with(*leader);
            EXPECT_TRUE(took_copy == needs_copy || (was_tried && !took_copy)) << "round " << round;
            ++(took_copy ? whole_copies : continuations);
            needs_copy = false;
            ASSERT_EQ(follower->contents(), leader->contents()) << "round " << round;
            ASSERT_EQ(follower->position(), leader->position()) << "round " << round;
            if (random.below(4) == 0) std::swap(leader, follower);
        }
        EXPECT_EQ(one.log.count("") + other.log.count(""), 0U) << one.log.text() << other.log.text();
    }
    EXPECT_THAT((std::array{kills, whole_copies, continuations}), testing::Each(testing::Gt(12U)));
}

TEST(Journal, RecordsOnlyTheRowsThatChange) {
    const Replica leader;
    std::vector<LidEntry> lids;
    for (unsigned lid = 1; lid <= 48'000; ++lid) lids.push_back({Guid{lid}, Lid{lid}, Lid{lid}});
    leader.run([&](FolderStorage& storage, const auto&) { storage.save_lids(lids); });
    const JournalPosition before = leader.position();
    EXPECT_EQ(before.number, lids.size());

    lids[7].departure = 1;
    leader.run([&](FolderStorage& storage, const auto&) { storage.save_lids(lids); });
    const JournalUpdate update = leader.update_after(before);
    ASSERT_THAT(update.entries, SizeIs(2));
    EXPECT_EQ(update.entries[0].edit, (Edit{Table::lids, true, {8U}}));
    EXPECT_EQ(update.entries[1].edit, (Edit{Table::lids, false, {8U, 8U, 8U, 1U}}));
    EXPECT_EQ(update.entries[1].position.number, before.number + 2);
}

TEST(Journal, IsBoundedInSize) {
    const Replica leader;
    for (int round = 0; round < 4; ++round) overflow_journal(leader);
    // The file keeps the room that it needed at most: the journal, one entry more before trimming, and the policy.
    EXPECT_LT(std::filesystem::file_size(leader.file()), 3 * most_journal_bytes);
}

TEST(Journal, LetsAFollowerLeadOneThatIsFurtherBehind) {
    const Replica first, second, third;
    RandomChanges random(1);
    random.run_manager(first);
    second.catch_up_with(first);
    third.catch_up_with(first);
    first.run([](FolderStorage& storage, const auto&) { storage.save_options("new"); });
    second.catch_up_with(first);
    EXPECT_FALSE(third.catch_up_with(second));
    EXPECT_EQ(third.contents(), first.contents());
}

TEST(Journal, RefusesAWrongUpdateWhole) {
    const Replica leader, follower;
    leader.run([](FolderStorage& storage, const auto&) { storage.save_options("old"); });
    follower.catch_up_with(leader);
    leader.run([](FolderStorage& storage, const auto&) {
        storage.save_lids({{Guid{1}, Lid{1}, Lid{1}}, {Guid{2}, Lid{2}, Lid{2}}});
    });
    const JournalPosition position = follower.position();
    const auto before = follower.contents();
    const std::function<void(JournalUpdate&)> faults[] = {
        [](JournalUpdate& update) { ++update.base.tag; },
        [](JournalUpdate& update) { ++update.entries[1].position.number; },
        [](JournalUpdate& update) { update.entries[1].edit.table = Table{99}; },
        [](JournalUpdate& update) { update.entries[1].edit.row.pop_back(); },
        [](JournalUpdate& update) { update.entries[1].edit.row[1] = 0U; },
        [](JournalUpdate& update) { update.whole_copy = {{Edit{Table::registrations, false, {"key", "no record"}}}}; }};
    for (const auto& fault : faults) {
        JournalUpdate update = leader.update_after(position);
        fault(update);
        EXPECT_FALSE(follower.take([&] { return update; }));
        EXPECT_EQ(follower.position(), position);
        EXPECT_EQ(follower.contents(), before);
    }
    EXPECT_FALSE(follower.catch_up_with(leader));
    EXPECT_EQ(follower.log.count(""), 0U) << follower.log.text();
}

}  // namespace
}  // namespace weft::store
