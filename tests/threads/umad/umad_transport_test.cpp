#include "transport/umad/umad_transport.hpp"

#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/recorded_log.hpp"
#include "threads/umad/fake_host.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

void install(const std::vector<FakeAdapter>& adapters) {
    edit_host([&](FakeHost& host) { host = {.adapters = adapters}; });
}

class Opening : public testing::Test {
protected:
    std::string outcome(Guid wanted = {}, const AwaitLink& await_link = {}) {
        const auto opened = open_umad_transport(wanted, recorded.log(), await_link);
        if (!opened) return to_string(opened.error());
        return *opened ? (*opened)->local_port().name : "given up";
    }

    RecordedLog recorded;
};

TEST_F(Opening, SeesEveryDevice) {
    std::vector<FakeAdapter> many;
    for (unsigned number = 100; number < 170; ++number) many.push_back({fmt::format("mlx5_{}", number), number});
    install(many);
    EXPECT_EQ(outcome(), "mlx5_100 port 1");
    EXPECT_EQ(outcome(Guid{169}), "mlx5_169 port 1");
    EXPECT_THAT(outcome(Guid{7}), AllOf(HasSubstr("F1001"), HasSubstr("There are 62 more")));
}

TEST_F(Opening, GivesTheTrueCause) {
    install({{.name = "denied", .guid = 1, .open_error = EACCES},
             {.name = "absent", .guid = 2, .open_error = ENOENT},
             {.name = "taken", .guid = 3, .register_error = EINVAL},
             {.name = "policed", .guid = 4, .register_error = EACCES},
             {.name = "virtual", .guid = 5, .register_error = EPROTONOSUPPORT}});
    EXPECT_THAT(outcome(Guid{1}), AllOf(HasSubstr("Permission denied"), HasSubstr("Run as root")));
    EXPECT_THAT(outcome(Guid{2}), AllOf(HasSubstr("No such file"), HasSubstr("ib_umad")));
    EXPECT_THAT(outcome(Guid{3}), HasSubstr("Another subnet manager"));
    EXPECT_THAT(outcome(Guid{4}), AllOf(HasSubstr("SELinux"), Not(HasSubstr("Another"))));
    EXPECT_THAT(outcome(Guid{5}), AllOf(HasSubstr("cannot be used: it has no QP0"), Not(HasSubstr("Another"))));
}

TEST_F(Opening, PassesOverAPortWithNoQp0) {
    install({{.name = "a", .guid = 1, .register_error = EPROTONOSUPPORT}, {.name = "b", .guid = 2}});
    EXPECT_EQ(outcome(), "b port 1");
    EXPECT_EQ(recorded.count("Passed over a port 1: it has no QP0"), 1U);
}

TEST_F(Opening, TakesTheFirstPortThatGetsALink) {
    install({{.name = "a", .guid = 1, .link_up = false}, {.name = "b", .guid = 2, .link_up = false}});
    const AwaitLink give_up = [] { return false; };
    EXPECT_EQ(outcome({}, give_up), "given up");
    EXPECT_EQ(outcome(Guid{1}, give_up), "a port 1");
    unsigned waits = 0;
    const AwaitLink trains = [&] {
        edit_host([&](FakeHost& host) { host.adapters[1].link_up = ++waits == 3; });
        return true;
    };
    EXPECT_EQ(outcome({}, trains), "b port 1");

    install({{.name = "only", .guid = 1, .link_up = false}});
    EXPECT_EQ(outcome({}, give_up), "only port 1");
}

class AdapterReset : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(OnNewAndOldKernels, AdapterReset, testing::Bool());

TEST_P(AdapterReset, IsTroubleUntilThePortIsOpenedAgainByItsGuid) {
    install({{.name = "mlx5_0", .guid = 7}});
    const RecordedLog recorded;
    std::atomic<unsigned> received = 0;
    const auto opened = open_umad_transport({}, recorded.log());
    ASSERT_TRUE(opened);
    Transport& transport = **opened;
    transport.start([&](const Incoming&) { ++received; });
    ASSERT_TRUE(transport.set_is_sm(true));
    const wire::Mad mad{1, 0x81};

    edit_host([old = GetParam()](FakeHost& host) {
        ++host.resets;
        host.old_kernel = old;
        host.adapters = {{.name = "mlx5_0", .guid = 8}};
    });
    ASSERT_TRUE(eventually([&] { return transport.trouble() && host_now().open_descriptors == 0; }));
    EXPECT_FALSE(transport.send(directed_address, mad, {}));

    edit_host([](FakeHost& host) { host.adapters.push_back({.name = "mlx5_1", .guid = 7, .open_error = EACCES}); });
    ASSERT_TRUE(eventually([&] { return recorded.count("Permission denied") == 1; }));
    EXPECT_EQ(transport.reopenings(), 0U);

    edit_host([](FakeHost& host) {
        host.adapters.back().open_error = 0;
        host.waiting = 1;
    });
    ASSERT_TRUE(eventually([&] { return received == 1; }));
    EXPECT_FALSE(transport.trouble());
    EXPECT_EQ(transport.reopenings(), 1U);
    EXPECT_EQ(host_now().is_sm_openings, 2U);
    EXPECT_TRUE(transport.send(directed_address, mad, {}));
    EXPECT_EQ(recorded.count("E1005"), 2U) << recorded.text();
    EXPECT_EQ(recorded.count("open again, as mlx5_1 port 1"), 1U);
}

}  // namespace
}  // namespace weft::test
