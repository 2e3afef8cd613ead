#include <gmock/gmock.h>

#include <random>

#include "store/folder_storage.hpp"
#include "support/recorded_log.hpp"
#include "support/scratch_folder.hpp"

namespace weft::store {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

std::vector<Update> news_for(const Journal& to, const Journal& from, Topic topic) {
    return from.updates_after(std::array{std::pair(topic, to.taken_from(from.run(), topic))});
}

Journal::Taken pass(const Journal& from, Journal& to, Topic topic = Topic::tenants) {
    const std::vector<Update> news = news_for(to, from, topic);
    return news.empty() ? Journal::Taken{} : to.take(from.run(), news[0]).value();
}

TEST(Journal, SendsOnlyTheRecordsThatChanged) {
    Journal master, standby;
    master.replace(Topic::fabric, {{"a", "1"}, {"b", "2"}, {"c", "3"}});
    pass(master, standby, Topic::fabric);
    master.replace(Topic::fabric, {{"a", "1"}, {"b", "4"}});
    EXPECT_THAT(news_for(standby, master, Topic::fabric).at(0).edits, SizeIs(2));
    EXPECT_THAT(pass(master, standby, Topic::fabric).changes, ElementsAre(Edit{"c"}, Edit{"b", "4"}));
    EXPECT_THAT(news_for(standby, master, Topic::fabric), IsEmpty());
}

TEST(Journal, ReplacesWhatAFollowerObservedByItself) {
    Journal master, standby;
    master.apply(Topic::fabric, {{"a", "1"}});
    pass(master, standby, Topic::fabric);
    master.apply(Topic::fabric, {{"b", "2"}});
    const Update late = news_for(standby, master, Topic::fabric).at(0);
    standby.apply(Topic::fabric, {{"own", "3"}});
    EXPECT_FALSE(standby.take(master.run(), late));
    pass(master, standby, Topic::fabric);
    EXPECT_EQ(standby.read(Topic::fabric), master.read(Topic::fabric));
}

TEST(Journal, KeepsTheOrdersOfBothSidesAndARemovalOfEither) {
    Journal one, other;
    one.apply(Topic::tenants, {{"revoked", "full"}, {"kept", "full"}});
    pass(one, other);
    one.apply(Topic::tenants, {{"revoked"}, {"one's", "full"}});
    other.apply(Topic::tenants, {{"other's", "full"}});
    EXPECT_THAT(pass(other, one).conflicts, IsEmpty());
    EXPECT_THAT(pass(one, other).conflicts, IsEmpty());
    for (const Journal* journal : {&one, &other})
        EXPECT_THAT(journal->read(Topic::tenants),
                    UnorderedElementsAre(Record{"kept", "full"}, Record{"one's", "full"}, Record{"other's", "full"}));
}

TEST(Journal, LetsARemovalBeatAGrantThatWasMadeApartAndSaysSo) {
    Journal one, other;
    one.apply(Topic::tenants, {{"host", "limited"}});
    pass(one, other);
    one.apply(Topic::tenants, {{"host"}});
    other.apply(Topic::tenants, {{"host", "full"}});
    const Journal::Taken taken = pass(other, one);
    ASSERT_THAT(taken.conflicts, SizeIs(1));
    EXPECT_EQ(taken.conflicts[0].lost, "full");
    pass(one, other);
    EXPECT_THAT(one.read(Topic::tenants), IsEmpty());
    EXPECT_THAT(other.read(Topic::tenants), IsEmpty());
}

TEST(Journal, PassesOnARemovalThatItNoLongerRemembers) {
    Journal one, other, third;
    one.apply(Topic::tenants, {{"revoked", "full"}});
    pass(one, other);
    pass(other, third);
    one.apply(Topic::tenants, {{"revoked"}});
    for (std::size_t count = 0; count <= Journal::most_erasures; ++count)
        one.apply(Topic::tenants, {{std::to_string(count), "full"}, {std::to_string(count)}});
    EXPECT_THAT(news_for(Journal(), one, Topic::tenants).at(0).edits, SizeIs(Journal::most_erasures));
    pass(other, one);
    pass(one, other);
    pass(other, third);
    for (const Journal* journal : {&one, &other, &third}) EXPECT_THAT(journal->read(Topic::tenants), IsEmpty());
}

TEST(Journal, EndsTheSameOnThreeManagersWhateverTheyDidApart) {
    for (unsigned seed = 1; seed <= 300; ++seed) {
        std::mt19937 dice(seed);
        std::array<Journal, 3> journals;
        std::vector<std::tuple<std::size_t, std::uint64_t, Update>> delayed;
        for (int step = 0; step < 60; ++step) {
            Journal& one = journals.at(dice() % 3);
            const std::size_t to = dice() % 3;
            const std::string key(1, static_cast<char>('a' + (dice() % 3)));
            const unsigned choice = dice() % 8;
            if (choice < 2) one.apply(Topic::tenants, {{key, std::to_string(dice() % 3)}});
            if (choice == 2) one.apply(Topic::tenants, {{key}});
            if (choice == 3) one.start_from(news_for(Journal(), one, Topic::tenants));
            if (choice < 4 || &one == &journals.at(to)) continue;
            for (Update& news : news_for(journals.at(to), one, Topic::tenants))
                delayed.emplace_back(to, one.run(), news);
            if (choice == 4 || delayed.empty()) continue;
            const auto& [receiver, run, update] = delayed.at(dice() % delayed.size());
            journals.at(receiver).take(run, update);
        }
        for (std::size_t round = 0; round < 12; ++round) pass(journals.at(round % 3), journals.at((round + 1) % 3));
        for (const Journal& journal : journals)
            ASSERT_THAT(journal.read(Topic::tenants), UnorderedElementsAreArray(journals[0].read(Topic::tenants)))
                << "seed " << seed;
    }
}

TEST(Journal, IsTheSameAfterARestartWithItsRemovals) {
    const test::ScratchFolder folder;
    test::RecordedLog log;
    EventLoop loop{EventLoop::Time::simulated};
    Journal peer;
    {
        FolderStorage storage(folder.path(), loop, log.log());
        storage.journal().apply(Topic::tenants, {{"revoked", "limited"}, {"kept", ""}});
        storage.journal().apply(Topic::fabric, {{"gone", "1"}, {"there", std::string("\0\1", 2)}});
        storage.journal().apply(Topic::events, {{"mirrored", "1"}});
        pass(storage.journal(), peer);
        loop.run_for(1s);
        storage.journal().apply(Topic::tenants, {{"revoked"}});
        storage.journal().apply(Topic::fabric, {{"gone"}});
    }
    FolderStorage storage(folder.path(), loop, log.log());
    EXPECT_THAT(storage.journal().read(Topic::fabric), ElementsAre(Record{"there", std::string("\0\1", 2)}));
    EXPECT_THAT(storage.journal().read(Topic::events), IsEmpty());
    peer.apply(Topic::tenants, {{"revoked", "full"}});
    EXPECT_THAT(pass(peer, storage.journal()).conflicts, SizeIs(1));
    EXPECT_THAT(storage.journal().read(Topic::tenants), ElementsAre(Record{"kept", ""}));
}

}  // namespace
}  // namespace weft::store
