// Tenants in two journals that were written apart, and then merged.
#include <gmock/gmock.h>

#include "intent/tenant_records.hpp"
#include "intent/tenant_request.hpp"

namespace weft::test {
namespace {

struct Side {
    void order(TenantRequest request) {
        request.pkey = Pkey{0x10};
        const auto next = std::make_shared<Tenants>(*records.read());
        next->put(*apply_request(request, *next, {}));
        records.write(next);
    }
    void join(const std::string& name, std::uint64_t port, bool is_full = true) {
        order({.verb = TenantRequest::Verb::create_or_change, .name = name, .added = {{Guid{port}, {is_full}}}});
    }
    void erase() { order({.verb = TenantRequest::Verb::erase}); }
    void take_from(const Side& other) {
        const store::Topic topic = store::Topic::tenants;
        const std::array since{std::pair(topic, journal.taken_from(other.journal.run(), topic))};
        for (const store::Update& update : other.journal.updates_after(since))
            EXPECT_TRUE(journal.take(other.journal.run(), update));
    }
    // "blue 1 2l". It must be the same when it is read afresh.
    std::string shown() {
        const auto text_of = [](const Tenants& tenants) {
            const Tenant* tenant = tenants.find(Pkey{0x10});
            std::string text = tenant != nullptr ? tenant->name : "none";
            for (std::uint64_t port = 1; port < 10; ++port)
                for (const Tenants::Grant& grant : tenants.grants_of(Guid{port}))
                    text += fmt::format(" {}{}", port, grant.role.is_full ? "" : "l");
            return text;
        };
        EXPECT_EQ(text_of(*records.read()), text_of(*read_tenants(journal)));
        return text_of(*records.read());
    }

    store::Journal journal;
    TenantRecords records{journal};
};

struct TenantMerge : testing::Test {
    std::string merged() {
        for (int round = 0; round < 2; ++round) {
            one.take_from(other);
            other.take_from(one);
        }
        EXPECT_EQ(one.shown(), other.shown());
        return one.shown();
    }

    Side one, other;
};

TEST_F(TenantMerge, OneKeyUnderOneNameIsOneTenantAndTheLesserMembershipStands) {
    one.join("blue", 1);
    one.join("blue", 3);
    other.join("blue", 2);
    other.join("blue", 3, false);
    EXPECT_EQ(merged(), "blue 1 2 3l");
}

TEST_F(TenantMerge, OneKeyUnderTwoNamesJoinsNobody) {
    one.join("red", 1);
    other.join("blue", 2);
    EXPECT_EQ(merged(), "blue 2");
    EXPECT_THAT(fmt::to_string(fmt::join(one.records.take_warnings(), "")),
                testing::AllOf(testing::HasSubstr("W8431"), testing::HasSubstr("0x0010 0x0000000000000001")));
    one.erase();
    one.join("red", 3);
    EXPECT_EQ(merged(), "red 3");
    EXPECT_EQ(other.journal.read(store::Topic::tenants).size(), 2U);
}

TEST_F(TenantMerge, ADeletionBeatsChangesAndItsMembersDoNotComeBack) {
    one.join("blue", 1);
    EXPECT_EQ(merged(), "blue 1");
    one.erase();
    other.join("blue", 2);
    other.order({.mtu = Mtu::bytes256});
    EXPECT_EQ(merged(), "none");
    other.join("blue", 3);
    EXPECT_EQ(merged(), "blue 3");
}

TEST_F(TenantMerge, ATenantThatWasMadeAgainGetsNoMemberOfTheOldOne) {
    one.join("blue", 1);
    EXPECT_EQ(merged(), "blue 1");
    one.erase();
    one.join("blue", 3);
    other.join("blue", 2);
    other.order({.mtu = Mtu::bytes256});
    EXPECT_EQ(merged(), "blue 3");
}

TEST_F(TenantMerge, RecordsThatMakeNoSenseGrantNothing) {
    one.join("blue", 1);
    one.journal.apply(store::Topic::tenants, {{"", "x"},
                                              {"0x7fff", "fffffffe 1 4 03 all"},
                                              {"0x0011", "fffffffe 1 9 03 red"},
                                              {"0x0011 0x0000000000000002", "10 1 red"},
                                              {"0x0010 3", "10 1 blue"},
                                              {"0x0010 0x0000000000000004", "20 1 blue"}});
    EXPECT_EQ(one.shown(), "blue 1");
    EXPECT_EQ(one.records.read()->all().size(), 1U);
}

}  // namespace
}  // namespace weft::test
