#include <gmock/gmock.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "store/folder_storage.hpp"
#include "store/text/sa_dump.hpp"
#include "store/text/text_files.hpp"
#include "support/kill_points.hpp"
#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::store {
namespace {

using test::contents_of;
using testing::ElementsAre;
using testing::SizeIs;
using testing::UnorderedElementsAreArray;

constexpr Gid mgid{0xFF12'401B'FFFF'0000, Guid{1}};
constexpr Guid host{0x0002'C903'0000'1234};
constexpr LidEntry host_lids{host, Lid{8}, Lid{9}, 5};

Registrations one_of_each() {
    wire::ServiceRecord service{
        .service_id = 7, .gid = {default_subnet_prefix, host}, .lease_seconds = 60, .key = {1, 2}};
    std::ranges::copy(std::string_view("it's\nMC Group \\x41 data8=0x1"), service.name.begin());
    return {
        Alias{host, 9, Guid{99}},
        Group{{.mgid = mgid, .q_key = 0xB1B, .mlid = Lid{0xC001}, .mtu = wire::exactly(Mtu::bytes2048), .scope = 2}},
        Membership{.mgid = mgid, .member = host, .join_state = 9}, Service{service},
        Subscription{
            .port = host, .info = {.generic = 1, .subscribe = 1, .number = 64, .queue_pair = 72}, .sl = Sl{3}}};
}

class StateFolder : public testing::Test {
protected:
    void restart() {
        storage.reset();
        storage.emplace(folder.path(), loop, log.log());
    }
    void fill() {
        storage->save_lids({host_lids});
        storage->save_drains({.list = {{host, PortNum{3}}}});
        for (const Registration& registration : one_of_each()) storage->keep(registration);
    }
    void run_sql(const char* sql) const {
        sqlite3* database = nullptr;
        sqlite3_open(path.c_str(), &database);
        EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
        sqlite3_close(database);
    }

    test::ScratchFolder folder;
    std::filesystem::path path = folder.path() / "weft.db";
    test::RecordedLog log;
    EventLoop loop{EventLoop::Time::simulated};
    std::optional<FolderStorage> storage{std::in_place, folder.path(), loop, log.log()};
};

TEST_F(StateFolder, GivesBackAllThatWasKeptAndNothingThatWasDropped) {
    fill();
    const Membership other{.mgid = mgid, .member = Guid{5}, .join_state = 1};
    storage->keep(other);
    const Event folded{Event::Time(9s), Severity::warning, "text", "peer", {{host, "gpu1", Guid{5}}}, 3, 7,
                       Event::Time(8s)};
    for (const std::uint64_t id : {1, 2}) storage->save_event(id, folded);
    loop.run_for(1s);
    storage->save_event(1, std::nullopt);
    storage->drop(Membership{.mgid = mgid, .member = other.member});
    restart();

    EXPECT_THAT(storage->lids(), ElementsAre(host_lids));
    EXPECT_THAT(storage->drains(), ElementsAre(Drain{host, PortNum{3}}));
    EXPECT_EQ(storage->take_registrations(), one_of_each());
    EXPECT_THAT(storage->take_events(), ElementsAre(testing::FieldsAre(2, folded)));
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
    EXPECT_EQ(log.count(""), 0U) << log.text();
}

TEST_F(StateFolder, LetsGuid2lidOverruleItButDoesNotNeedIt) {
    fill();
    storage.reset();
    folder.write("guid2lid", "0x0002c90300001234 0x20 0x20\n");
    restart();
    EXPECT_THAT(storage->lids(), ElementsAre(LidEntry{host, Lid{0x20}, Lid{0x20}, host_lids.departure}));
    const std::vector<LidEntry> edited = storage->lids();
    folder.write("guid2lid", "");  // as a full disk leaves it
    restart();
    EXPECT_EQ(storage->lids(), edited);
    storage.reset();
    std::filesystem::remove(folder.path() / "guid2lid");
    restart();
    EXPECT_EQ(storage->lids(), edited);
    EXPECT_EQ(log.count(""), 0U) << log.text();
}

TEST_F(StateFolder, CanBeCopiedWhileItIsInUseWithoutAChangeToAnyFile) {
    fill();
    storage->save_keys({.held = {{host, 7}}});
    loop.run_for(1s);
    const auto before = test::files_in(folder.path());
    {
        FolderCopy copy(folder.path(), log.log());
        EXPECT_EQ(copy.lids(), storage->lids());
        EXPECT_EQ(copy.drains(), storage->drains());
        EXPECT_EQ(copy.keys().held, storage->keys().held);
        EXPECT_EQ(copy.take_registrations(), one_of_each());
        copy.save_lids({});
        copy.save_keys({});
        EXPECT_THAT(FolderCopy(folder.path() / "absent", log.log()).lids(), SizeIs(0));
    }
    EXPECT_EQ(test::files_in(folder.path()), before);
    EXPECT_EQ(log.count(""), 0U) << log.text();
}

TEST_F(StateFolder, SetsAsideWhatItCannotUseAndOverwritesNothing) {
    const std::function<void()> mishaps[] = {
        [&] { folder.write("weft.db", "this is no database, but it is somebody's"); },
        [&] { std::filesystem::resize_file(path, 6000); }, [&] { run_sql("PRAGMA application_id = 99"); },
        [&] { run_sql("UPDATE registrations SET record = x'00'"); }, [&] { run_sql("DROP TABLE records"); }};
    unsigned number = 0;
    for (const auto& mishap : mishaps) {
        fill();
        storage.reset();
        mishap();
        const std::string before = contents_of(path);
        restart();
        EXPECT_EQ(log.count("W2301"), ++number) << log.text();
        EXPECT_EQ(contents_of(fmt::format("{}.aside.{}", path.string(), number)), before);
        EXPECT_THAT(storage->lids(), SizeIs(1)) << "from guid2lid";
        EXPECT_THAT(storage->take_registrations(), SizeIs(0));
    }
}

TEST_F(StateFolder, SaysOnceThatTheDiskIsFullAndCatchesUpLater) {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full{0, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    fill();
    loop.run_for(1min);
    EXPECT_TRUE(storage->trouble());
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::failed);
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_EQ(log.count("E2302"), 1U) << log.text();

    loop.run_for(1s);
    EXPECT_FALSE(storage->trouble());
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::safe);
    EXPECT_EQ(log.count("being written again"), 1U);
    restart();
    EXPECT_EQ(storage->take_registrations(), one_of_each());
}

TEST_F(StateFolder, WritesADrainOrAKeyAtOnceAndSaysWhenItIsSafe) {
    fill();
    loop.run_for(1ms);
    const Drains drains{{{host, management_port}}, {{{host, PortNum{1}}, {Guid{9}, PortNum{7}}}}};
    storage->save_drains(drains);
    storage->save_keys({.pending = {{host, 7}}});
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::pending);
    EXPECT_THAT(storage->safe_keys()->pending, SizeIs(0));
    loop.run_for(1ms);
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::safe);
    const FolderCopy after_a_kill(folder.path(), log.log());
    EXPECT_EQ(after_a_kill.drains_and_cables(), drains);
    EXPECT_EQ(after_a_kill.keys(), *storage->safe_keys());
    EXPECT_THAT(after_a_kill.keys().pending, SizeIs(1));
}

TEST_F(StateFolder, IsInTroubleWhileItsWriterIsStuck) {
    fill();
    loop.skip(6s);
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::failed);
    EXPECT_THAT(fmt::to_string(storage->trouble().value_or(Diagnostic{"E9999"})), testing::StartsWith("E2307"));
    loop.run_for(1ms);
    EXPECT_EQ(storage->durability(StoredItem::orders), Durability::safe);
    EXPECT_FALSE(storage->trouble());
}

TEST_F(StateFolder, StoresAgainWhateverIsRemovedUnderIt) {
    fill();
    storage->save_keys({.held = {{host, 7}}});
    storage->save_partitions("Default : ALL;");
    storage->save_event(1, Event{{}, Severity::warning, "kept"});
    std::size_t removals = 0;
    for (const char* name : {"weft.db", "guid2lid", "guid2mkey", "partitions.applied", ""}) {
        loop.run_for(2s);
        std::filesystem::remove_all(folder.path() / name);
        loop.run_for(1s);
        EXPECT_EQ(log.count("W2306"), ++removals) << name;
        FolderCopy copy(folder.path(), log.log());
        EXPECT_EQ(copy.drains(), storage->drains());
        EXPECT_EQ(copy.take_registrations(), one_of_each());
        EXPECT_THAT(copy.take_events(), SizeIs(1));
        EXPECT_EQ(copy.keys(), storage->keys());
        EXPECT_THAT(read_guid2lid(folder.path(), log.log()), SizeIs(1));
        EXPECT_EQ(contents_of(folder.path() / "partitions.applied"), "Default : ALL;");
    }
}

TEST_F(StateFolder, StoresAgainWhichPortItBelongsTo) {
    const test::ScratchFolder other;
    ASSERT_TRUE(replace_file(other.path() / "weft.port", "0x17\n"));
    const FolderStorage marked(other.path(), loop, log.log());
    loop.run_for(2s);
    std::filesystem::remove_all(other.path());
    loop.run_for(2s);
    EXPECT_EQ(contents_of(other.path() / "weft.port"), "0x17\n");
}

TEST_F(StateFolder, YieldsItsDrainsWhileItsLastOwnerStillHoldsItAndLosesNoOrderOfEither) {
    fill();
    loop.run_for(1s);
    FolderStorage successor(folder.path(), loop, log.log());
    EXPECT_EQ(successor.drains(), storage->drains());
    EXPECT_EQ(successor.take_registrations(), one_of_each());
    EXPECT_TRUE(successor.trouble());

    const Drain old{host, PortNum{3}}, theirs{host, PortNum{4}}, ours{host, PortNum{5}};
    successor.save_drains({.list = {old, ours}});
    storage->save_drains({.list = {theirs}});
    storage.reset();
    for (int round = 0; round < 2; ++round, successor.merge_reread()) loop.run_for(2s);
    EXPECT_THAT(successor.drains(), ElementsAre(ours, theirs));
    EXPECT_FALSE(successor.trouble());
    FolderCopy copy(folder.path(), log.log());
    EXPECT_EQ(copy.drains(), successor.drains());
    EXPECT_EQ(copy.take_registrations(), one_of_each());
}

TEST_F(StateFolder, NeverWritesOverKeysThatItCouldNotRead) {
    storage.reset();
    std::filesystem::create_directory(folder.path() / "guid2mkey");
    restart();
    storage->save_keys({.pending = {{host, 8}}});
    loop.run_for(2s);
    EXPECT_EQ(storage->durability(StoredItem::keys), Durability::failed);

    std::filesystem::remove(folder.path() / "guid2mkey");
    folder.write("guid2mkey", "0x0002c90300001234 0x7\n");
    for (int round = 0; round < 2; ++round, storage->merge_reread()) loop.run_for(2s);
    EXPECT_EQ(FolderCopy(folder.path(), log.log()).keys(), (KeyRecords{.held = {{host, 7}}, .pending = {{host, 8}}}));
}

TEST_F(StateFolder, RemovesTheDraftsThatAKillLeftAndNothingElse) {
    storage.reset();
    const pid_t writer = fork();
    if (writer == 0) std::ignore = replace_file(folder.path() / "guid2mkey", [](const TextSink&) { raise(SIGKILL); });
    waitpid(writer, nullptr, 0);
    folder.write("guid2mkey.backup", "an operator's");
    const auto count_files = [this] { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); };
    const auto before = count_files();
    ASSERT_TRUE(replace_file(folder.path() / "guid2lid", [this](const TextSink&) { restart(); })) << "a live draft";
    std::filesystem::remove(folder.path() / "guid2lid");
    EXPECT_EQ(count_files(), before - 1);
    EXPECT_TRUE(is_there(folder.path() / "guid2mkey.backup"));
}

TEST_F(StateFolder, BelongsToOneManagerAtATime) {
    fill();
    {
        FolderStorage second(folder.path(), loop, log.log());
        second.save_drains({});
        loop.run_for(1s);
    }
    EXPECT_EQ(log.count("another manager"), 1U);
    restart();
    EXPECT_THAT(storage->drains(), SizeIs(1));
}

TEST_F(StateFolder, IsWholeAfterAKillAtAnyMoment) {
    storage.reset();
    bool died = true;
    for (std::uint8_t nth = 1; died; ++nth) {
        died = test::dies_at_kill_point(nth, [&] {
            restart();
            for (int member = 0; member < 500; ++member)
                storage->keep(Membership{.member = Guid{member}, .join_state = nth});
            loop.run_for(1s);
        });

        const Registrations found = FolderStorage(folder.path(), loop, log.log()).take_registrations();
        EXPECT_THAT(found.size(), testing::AnyOf(died ? 0U : 500U, 500U));
        for (const Registration& one : found)
            ASSERT_EQ(std::get<Membership>(one).join_state, std::get<Membership>(found[0]).join_state);
    }
    EXPECT_EQ(log.count(""), 0U) << log.text();
}

TEST_F(StateFolder, KeepsAPrivateDumpThatReadsBackTheSame) {
    const auto dump = folder.path() / "opensm-sa.dump";
    storage->keep_dump(dump, default_subnet_prefix);
    loop.run_for(1s);
    fill();
    loop.run_for(1s);
    EXPECT_EQ(std::filesystem::status(dump).permissions(), std::filesystem::perms{0600});
    storage->import_dump(contents_of(dump), dump);
    EXPECT_THAT(storage->take_registrations(), UnorderedElementsAreArray(one_of_each())) << log.text();
}

TEST(SaDump, MeansTheSameAsPeopleSaveItAndIsRefusedWholeIfARecordIsWrong) {
    const std::string group =
        "MC Group 0xc000  (well known): mgid=0xff12401bffff0000:0x00000000ffffffff port_gid=0x0:0x0 qkey=0x00000b1b "
        "mlid=0xc000 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x92 sl_flow_hop=0x0 scope_state=0x21 "
        "proxy_join=0x0";
    const std::string member =
        "mcm_port: port_gid=0xfe80000000000000:0x0002c90300001234 scope_state=0x21 proxy_join=0x0";
    const auto clean = parse_sa_dump(group + "\n" + member + "\n", "dump");
    ASSERT_THAT(*clean, SizeIs(2));
    EXPECT_EQ(std::get<Group>(clean->front()).record.mtu, wire::exactly(Mtu::bytes2048));
    EXPECT_EQ(
        *parse_sa_dump("\xEF\xBB\xBF$ cat dump\r\n" + group + "\r\n\r\n\tMCM_PORT:\t" + member.substr(10), "dump"),
        *clean);

    EXPECT_EQ(parse_sa_dump(group + "\n" + member.substr(0, 40), "dump").error().place.line, 2U);
    EXPECT_FALSE(parse_sa_dump(member, "dump"));
    EXPECT_FALSE(parse_sa_dump("0x0002c90300001234 0x20 0x20", "dump"));
}

}  // namespace
}  // namespace weft::store
