#include "config/partitions/policy.hpp"
#include "sm/steps/managed.hpp"

namespace weft::test {
namespace {

constexpr const char* keyless_tenants = "blue : <2>=full, <3>=full;\ngreen : <4>=full, <5>=full;\n";

TEST(FoundKeys, AManagerWithAnotherHistoryKeepsTheKeysOfRunningPartitions) {
    Managed site("fattree2 3 2 2");
    site.write(partitions_path, std::string("red : <1>=full;\n") + keyless_tenants);
    site.bring_up();
    site.write(partitions_path, keyless_tenants);
    site.reload();

    site.bring_up();  // with no record of the keys chosen, as on a new standby
    ASSERT_EQ(site.reloader().config()->partitions->find(Pkey{1})->name, "blue");
    const auto expect_old_keys = [&] {
        EXPECT_TRUE(site.talk(2, 3, 2));
        EXPECT_TRUE(site.talk(4, 5, 3));
        EXPECT_FALSE(site.talk(4, 5, 2));
        EXPECT_EQ(site.snapshot().config->partitions->find(Pkey{2})->name, "blue");
    };
    expect_old_keys();
    EXPECT_EQ(site.logged("were found with other keys"), 1);

    site.write(partitions_path, std::string(keyless_tenants) + "new : <0>=full, <1>=full;\nblue : <1>=full;\n");
    site.reload();
    expect_old_keys();
    EXPECT_TRUE(site.talk(1, 2, 2));
    for (const std::uint16_t key : {2, 3}) EXPECT_FALSE(site.talk(0, 1, key)) << key;
}

TEST(FoundKeys, APartitionWithOtherMembersDoesNotInheritAKey) {
    Managed site("fattree2 3 2 2");
    site.write(partitions_path, "old=0x20 : <1>=full, <2>=full;");
    site.bring_up();
    site.write(partitions_path, "new : <1>=full, <3>=full;");
    site.bring_up();
    EXPECT_TRUE(site.talk(1, 3, 1));
    EXPECT_FALSE(site.talk(1, 3, 0x20));
}

}  // namespace
}  // namespace weft::test
