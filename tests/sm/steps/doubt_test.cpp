// What the SA says of a port that has not taken the P_Keys of the policy in force.
#include "config/partitions/policy.hpp"
#include "sa/query/path_cache.hpp"
#include "sa/records/trace.hpp"
#include "sm/steps/pkey_tables.hpp"
#include "support/administered.hpp"

namespace weft::test {
namespace {

class InDoubt : public testing::Test {
protected:
    InDoubt() {
        write("red=0x10, ipoib, defmember=full : <1>, <2>;\nblue=0x20, ipoib, defmember=full : <1>, <3>;\n");
        site.bring_up();
    }
    void write(const std::string& tenants) {
        site.write(partitions_path, "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n" + tenants);
    }
    void reload_with_host_1_silent() {
        site.fabric.silence(site.host(1).node);
        write(
            "red=0x10, ipoib, defmember=full : <1>, <2>;\nblue=0x20, ipoib : <3>=full;\n"
            "green=0x30, defmember=full : <1>, <4>;\n");
        site.begin_reload();
        site.loop.run_for(5s);
    }
    EndPortId id_of(std::size_t host) {
        return site.snapshot().topology->find_end_port(site.fabric[site.host(host)].guid);
    }
    bool has_path(std::size_t from, std::size_t to) {
        return static_cast<bool>(
            sa::trace_path(site.station().status().snapshot, {id_of(from), id_of(to)}, std::nullopt));
    }
    void join(std::size_t host, Pkey partition) {
        const PortRef at = site.host(host);
        const auto agent =
            site.fabric.register_agent(at, {wire::MadClass::administration, 2, true}, [](const Incoming&) {});
        const wire::McMemberRecord wanted{.mgid = broadcast_gid(partition),
                                          .port_gid = {default_subnet_prefix, site.fabric[at].guid},
                                          .pkey = partition,
                                          .join_state = 1};
        EXPECT_EQ(agent->send({site.fabric[at].info.sm_lid, 1},
                              sa_request(wire::Method::set, wanted, linux_mask::broadcast_join, partition.value()),
                              {100ms, 1}),
                  std::errc{});
        site.loop.run_for(50ms);
    }
    std::vector<Gid> joined_groups() {
        std::vector<Gid> groups;
        site.station().daemon->administrator().read_registrations([&](const store::Registrations& all) {
            for (const store::Registration& each : all)
                if (const auto* member = std::get_if<store::Membership>(&each)) groups.push_back(member->mgid);
        });
        site.loop.run_for(1ms);
        return groups;
    }

    Managed site{"fattree2 3 2 2"};
};

TEST_F(InDoubt, ASilentHostGainsNothingAndLosesOnlyWhatThePolicyTakes) {
    for (const int key : {0x8010, 0x8020}) join(1, Pkey{key});
    ASSERT_EQ(joined_groups().size(), 2);
    reload_with_host_1_silent();
    EXPECT_TRUE(has_path(1, 2));
    EXPECT_FALSE(has_path(1, 3)) << "revoked";
    EXPECT_FALSE(has_path(1, 4)) << "not yet taken";
    EXPECT_FALSE(has_path(1, 5)) << "both are limited";
    EXPECT_EQ(shown(site.snapshot()[id_of(1)].pkeys), "7fff 8010 8020");

    site.fabric.silence(site.host(1).node, false);
    site.loop.run_for(60s);
    EXPECT_TRUE(has_path(1, 4));
    EXPECT_THAT(joined_groups(), testing::ElementsAre(broadcast_gid(Pkey{0x10})));
}

TEST_F(InDoubt, APortWhoseTableCannotBeReadIsNotMadeActiveAndGetsNoPaths) {
    site.kill(site.station());
    site.fabric.reboot(site.host(1).node);
    sim::DevicePort& port = site.fabric.edit(site.host(1).node).ports[site.host(1).port];
    port.loss = 1;
    port.lossy_attribute = wire::PkeyBlock::id;
    site.restart(site.station());
    site.loop.run_for(20s);
    EXPECT_FALSE(port.is_active());
    EXPECT_TRUE(has_path(2, 0));
    EXPECT_FALSE(has_path(1, 2));
    EXPECT_FALSE(has_path(1, 5));
}

}  // namespace
}  // namespace weft::test
