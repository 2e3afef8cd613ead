// Two weftd processes as peers on ibsim, over real sockets.
#include <gmock/gmock.h>

#include "support/free_port.hpp"
#include "support/outside.hpp"

namespace weft {
namespace {

using test::Words;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class RealPair : public testing::Test {
protected:
    struct Manager {
        std::string node, priority;
        std::string address = fmt::format("127.0.0.1:{}", test::free_port());
        std::unique_ptr<test::Process> process;
    };

    std::string secret(const std::string& name, const std::string& text) {
        const std::string path = fabric.folder().write(name, text);
        std::filesystem::permissions(path, std::filesystem::perms::owner_read);
        return path;
    }
    [[nodiscard]] std::string url(const Manager& manager) const { return scheme + manager.address; }
    [[nodiscard]] std::string partitions(const Manager& manager, std::string_view member) const {
        const Topology& topology = fabric.topology();
        const Guid port = topology[topology[test::port_named(topology, member, 1)].end_port].guid;
        return fabric.folder().write(manager.node + ".conf",
                                     fmt::format("Default=0x7fff, ipoib : ALL=full;\nblue=0x10 : {}=full;\n", port));
    }
    // Both are given the same list of peers.
    void start(Manager& manager, const Words& more = {}) {
        Words options{"-p",  manager.priority, "--listen", manager.address, "--token_file",
                      token, "--peer",         url(first), "--peer",        url(second)};
        options.insert(options.end(), more.begin(), more.end());
        manager.process =
            fabric.start_weftd(manager.node, options, {{"OSM_CACHE_DIR", fabric.folder().path() / manager.node}});
    }
    // Its exit status, and then its output.
    std::string weft(const std::string& urls, Words words) {
        words.insert(words.begin(), test::program("weft"));
        words.insert(words.end(), {"--url", urls, "--token_file", token});
        words.insert(words.end(), client_flags.begin(), client_flags.end());
        test::Process process(words, fabric.folder().path() / fmt::format("tool{}", ++launched), {{"no_proxy", "*"}});
        const int status = process.wait().value_or(-1);
        return fmt::format("exit {}\n{}", status, process.output());
    }
    void await_status(const Manager& manager, const testing::Matcher<std::string>& wanted) {
        std::string status;
        test::eventually([&] { return wanted.Matches(status = weft(url(manager), {"status"})); });
        ASSERT_THAT(status, wanted) << manager.process->output();
    }
    bool is_blue(const std::string& host) {
        return fabric.run(host, {"smpquery", "-D", "pkeys", "0"}).output.find("0x8010") != std::string::npos;
    }

    test::OutsideFabric fabric{test::generated("fattree2 4 2 2"), test::Simulator::ibsim};
    const std::string token = secret("token", "0123456789abcdef\n");
    std::string scheme = "http://";
    Words client_flags;
    Manager first{"node00000", "5"}, second{"node00007", "1"};
    unsigned launched = 0;
};

TEST_F(RealPair, ForgetsNothingAtAKillAndKeepsTheMastersPolicy) {
    const std::string both = url(first) + "," + url(second);
    start(first, {"-P", partitions(first, "node00003")});
    ASSERT_TRUE(first.process->wait_for("SUBNET UP")) << first.process->output();
    start(second, {"-P", partitions(second, "node00003")});
    await_status(first, AllOf(HasSubstr(", in step"), Not(HasSubstr("W25"))));
    await_status(second, HasSubstr("standby on"));
    EXPECT_THAT(weft(url(second), {"drain", "leaf0001:3"}), HasSubstr(url(first)));
    EXPECT_THAT(weft(both, {"drain", "leaf0001:3"}), AllOf(HasSubstr("exit 0"), Not(HasSubstr("W2509"))));
    std::ignore = partitions(first, "node00004");
    EXPECT_THAT(weft(both, {"reload"}), HasSubstr("exit 0"));
    await_status(first, AllOf(HasSubstr("exit 1"), HasSubstr("W2510")));

    first.process.reset();
    ASSERT_TRUE(second.process->wait_for("SUBNET UP")) << second.process->output();
    EXPECT_THAT(weft(both, {"status"}),
                AllOf(HasSubstr("exit 1"), HasSubstr("leaf0001"), HasSubstr("W2503"), HasSubstr("W2510")));
    test::Process scrape({"curl", "-s", "--noproxy", "*", url(second) + "/metrics"}, fabric.folder().path() / "scrape");
    EXPECT_EQ(scrape.wait(), 0);
    EXPECT_THAT(scrape.output(), HasSubstr(fmt::format("\nweft_peer_in_step{{peer=\"{}\"}} 0\n", url(first))));
    EXPECT_THAT(weft(both, {"events"}), HasSubstr("to drain"));
    EXPECT_FALSE(is_blue("node00003"));
    EXPECT_TRUE(is_blue("node00004"));
    EXPECT_THAT(weft(both, {"reload"}), AllOf(HasSubstr("exit 0"), HasSubstr("in force"), HasSubstr("W2509")));
    EXPECT_TRUE(is_blue("node00003"));
}

TEST_F(RealPair, SpeaksTlsAndNamesAWrongToken) {
    const std::string pem = fabric.folder().path() / "weft.pem";
    test::Process openssl({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=weft", "-addext",
                           "subjectAltName=IP:127.0.0.1", "-keyout", pem + ".key", "-out", pem},
                          fabric.folder().path() / "openssl");
    ASSERT_EQ(openssl.wait(), 0) << openssl.output();
    scheme = "https://";
    client_flags = {"--ca_file", pem};
    Words tls{"--tls_certificate", pem, "--tls_key", pem + ".key"};
    start(first, tls);
    start(second, tls);
    await_status(first, AllOf(HasSubstr("master on node00000"), HasSubstr(", in step")));

    second.process.reset();
    tls.insert(tls.end(), {"--token_file", secret("other", "fedcba9876543210\n")});
    start(second, tls);
    await_status(first, AllOf(HasSubstr("exit 1"), HasSubstr("E2504"), HasSubstr("same token")));
}

}  // namespace
}  // namespace weft
