// Cache folders of other releases. Release 0.1 wrote release-0.1/, through scripts/record-cache-folder. Never write it
// anew: add a folder for each release that changes a format.
#include <gmock/gmock.h>

#include "store/folder_storage.hpp"
#include "support/kill_points.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class FirstReleaseFolder {
public:
    FirstReleaseFolder() { std::filesystem::copy(original(), path()); }

    static std::filesystem::path original() { return test::source_folder() / "tests/store/release-0.1"; }
    [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
    [[nodiscard]] Database open(std::string_view name) const { return {path() / name, Database::Access::write}; }

    FolderStorage start() { return {path(), loop_, log.log()}; }

    test::RecordedLog log;

private:
    test::ScratchFolder folder_;
    EventLoop loop_{EventLoop::Time::simulated};
};

void expect_first_release_registrations(const Registrations& found, Guid host) {
    constexpr Gid joined{0xFF12'401B'FFFF'0000, Guid{1}};
    ASSERT_EQ(found.size(), 6U);
    EXPECT_EQ(std::get<Alias>(found[0]), (Alias{host, 9, Guid{99}}));
    EXPECT_EQ(std::get<Group>(found[1]).record.mgid, joined);
    EXPECT_EQ(std::get<Group>(found[1]).record.mlid, Lid{0xC001});
    EXPECT_EQ(std::get<Group>(found[2]).record.mlid, Lid{0xC000});
    EXPECT_EQ(std::get<Membership>(found[3]), (Membership{.mgid = joined, .member = host, .join_state = 1}));
    EXPECT_EQ(std::get<Service>(found[4]).record.service_id, 7U);
    EXPECT_EQ(std::get<Service>(found[4]).owner, host);
    EXPECT_EQ(std::get<Subscription>(found[5]).info.queue_pair, 72U);
    EXPECT_EQ(std::get<Subscription>(found[5]).sl, Sl{3});
}

void expect_all_of_first_release(FolderCopy&& storage) {
    constexpr Guid a{0x2'C903'0000'1231}, b{0x2'C903'0000'1234}, c{0x2'C903'0000'1237}, d{0x2'C903'0000'123A};
    constexpr Guid west{0xB83F'D203'00A1'B2C0}, east{0xB83F'D203'00A1'B2D0}, spare{0xB83F'D203'00A1'B2E0};
    const auto has = [](Guid port, unsigned lid, unsigned departure = 0) {
        return LidEntry{port, Lid{lid}, Lid{lid}, departure};
    };
    EXPECT_THAT(storage.lids(), testing::UnorderedElementsAre(has(east, 1), has(c, 2), has(d, 3, 2), has(spare, 4),
                                                              has(west, 5), has(a, 6), has(b, 7)));
    EXPECT_THAT(storage.drains(), ElementsAre(Drain{west, PortNum{3}}, Drain{spare, management_port}));
    const KeyRecords& keys = storage.keys();
    EXPECT_EQ(keys.held, (KeyRecords::Keys{
                             {a, 0x22}, {b, 0x22}, {c, 0x11}, {d, 0x11}, {west, 0x22}, {east, 0x22}, {spare, 0x22}}));
    EXPECT_EQ(keys.pending, (KeyRecords::Keys{{c, 0x22}}));
    EXPECT_EQ(keys.neighbours.size(), 16U);
    EXPECT_EQ(keys.neighbours.at({west, PortNum{2}}), std::pair(b, PortNum{1}));
    expect_first_release_registrations(storage.take_registrations(), b);
    const std::vector<NumberedEvent> events = storage.take_events();
    ASSERT_EQ(events.size(), 15U);
    EXPECT_EQ(events.front().event.text, "This manager is master.");
    EXPECT_EQ(events.back().event.severity, Severity::warning);
}

TEST(FirstRelease, OpensWholeAndKeepsItsOtherFilesAsTheyAre) {
    FirstReleaseFolder folder;
    expect_all_of_first_release(folder.start());
    EXPECT_EQ(folder.open("weft.db").number("PRAGMA user_version"), std::ssize(state_format.steps));
    auto files = test::files_in(folder.path()), original = test::files_in(FirstReleaseFolder::original());
    files.erase("weft.db");
    original.erase("weft.db");
    EXPECT_EQ(files, original);

    std::filesystem::remove(folder.path() / "guid2lid");
    expect_all_of_first_release(folder.start());
    EXPECT_EQ(folder.log.count(""), 0U) << folder.log.text();
}

TEST(FirstRelease, IsReadWholeByADryRunAndNotMigrated) {
    const FirstReleaseFolder folder;
    expect_all_of_first_release(FolderCopy(folder.path(), folder.log.log()));
    EXPECT_EQ(test::files_in(folder.path()), test::files_in(FirstReleaseFolder::original()));
    EXPECT_EQ(folder.log.count(""), 0U) << folder.log.text();
}

// The second kill falls into the recovery from the first, or into the migration that is begun again.
TEST(FirstRelease, OpensWholeWhereverItsMigrationIsKilledOnceOrTwice) {
    unsigned nth = 1;
    for (bool died = true; died && !HasFailure(); ++nth)
        for (const bool twice : {false, true}) {
            SCOPED_TRACE(fmt::format("kill point {}{}", nth, twice ? ", twice" : ""));
            FirstReleaseFolder folder;
            died = test::dies_at_kill_point(nth, [&] { folder.start(); });
            if (twice) test::dies_at_kill_point(1 + (nth % 12), [&] { folder.start(); });
            EXPECT_TRUE(refuse_newer_format(folder.path()));
            expect_all_of_first_release(folder.start());
            EXPECT_EQ(folder.log.count(""), 0U) << folder.log.text();
        }
    EXPECT_GT(nth, 20U) << "SQLite's writes were not seen";
}

TEST(FirstRelease, GivesItsDrainsToAPeerThatHasOthers) {
    FirstReleaseFolder folder;
    const FolderStorage migrated = folder.start();
    Storage peer;
    peer.save_drains({.list = {{Guid{1}, PortNum{2}}}});
    const std::array whole{std::pair(Topic::drains, std::uint64_t{0})};
    ASSERT_TRUE(peer.journal().take(1, migrated.journal().updates_after(whole).at(0)));
    EXPECT_THAT(peer.drains(),
                ElementsAre(Drain{Guid{1}, PortNum{2}}, migrated.drains().at(0), migrated.drains().at(1)));
}

TEST(Migration, TakesEachStepWholeAndOnceWhereverItIsKilled) {
    constexpr const char* steps[] = {"CREATE TABLE t (n); INSERT INTO t VALUES (1);",
                                     "UPDATE t SET n = n * 10; UPDATE t SET n = n + 2;",
                                     "UPDATE t SET n = n * 10; UPDATE t SET n = n + 3;"};
    const Format format{"test.db", 7, steps};
    std::set<std::int64_t> versions_seen;
    bool died = true;
    for (unsigned nth = 1; died; ++nth) {
        const test::ScratchFolder folder;
        const std::string path = folder.path() / format.file_name;
        died = test::dies_at_kill_point(nth, [&] { Database(path, Database::Access::write).migrate(format); });
        Database database(path, Database::Access::write);
        versions_seen.insert(database.number("PRAGMA user_version"));
        database.migrate(format);
        EXPECT_EQ(database.number("SELECT sum(n) FROM t"), 123) << "kill point " << nth;
    }
    EXPECT_THAT(versions_seen, ElementsAre(0, 1, 2, 3));
}

// Whatever a killed writer left beside the file must stay too, and SQLite would clear that away on opening it.
TEST(NewerRelease, IsRefusedUntouchedEvenIfItWasKilledInAWrite) {
    for (const Format& format : {state_format, history_format})
        for (const std::string_view mode : {"DELETE", "WAL"}) {
            const FirstReleaseFolder folder;
            EXPECT_TRUE(refuse_newer_format(folder.path()));
            folder.open(format.file_name)
                .execute(
                    fmt::format("PRAGMA user_version = {}; PRAGMA journal_mode = {}", format.steps.size() + 1, mode));
            const std::size_t files_at_rest = test::files_in(folder.path()).size();
            ASSERT_TRUE(
                test::dies_at_kill_point(3, [&] { folder.open(format.file_name).execute("CREATE TABLE t (n)"); }));
            const auto before = test::files_in(folder.path());
            EXPECT_GT(before.size(), files_at_rest);

            const auto refused = refuse_newer_format(folder.path());
            ASSERT_FALSE(refused);
            EXPECT_THAT(to_string(refused.error()),
                        testing::AllOf(HasSubstr(std::string(format.file_name)), HasSubstr("Run the newer release")));
            EXPECT_EQ(test::files_in(folder.path()), before);
        }
}

TEST(NewerRelease, IsNotSetAsideByAManagerThatAlreadyRuns) {
    FirstReleaseFolder folder;
    folder.open("weft.db").execute("PRAGMA user_version = 99");
    const std::string before = test::contents_of(folder.path() / "weft.db");
    EXPECT_TRUE(folder.start().trouble());
    EXPECT_EQ(test::contents_of(folder.path() / "weft.db"), before);
}

}  // namespace
}  // namespace weft::store
