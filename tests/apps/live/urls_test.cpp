// `weft` over TCP, against stand-ins for managers: the real HTTP server, with answers that are made up.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "api/http/listener.hpp"
#include "api/http/sockets.hpp"
#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* the_token = "0123456789abcdef";

std::string url_of(const FileDescriptor& socket, const char* scheme = "http") {
    const api::SocketAddress address = api::local_address(socket.get());
    return fmt::format("{}://{}:{}", scheme, address.host, address.port);
}

FileDescriptor listening_at(const std::string& host) { return std::move(api::listen_on_tcp(host + ":0")->socket); }

// A port that is ours, and refuses every client.
FileDescriptor closed_port() {
    FileDescriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return socket;
}

// An IPv4 address of this host that is not loopback, if it has one.
std::string own_outer_address() {
    ifaddrs* all = nullptr;
    ::getifaddrs(&all);
    std::array<char, INET_ADDRSTRLEN> text{};
    for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next)
        if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
            (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
            ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr, text.data(),
                        text.size());
    ::freeifaddrs(all);
    return text.data();
}

class StandIn {
public:
    explicit StandIn(std::string state, const api::GateRules& rules = {.token = the_token},
                     const std::string& host = "127.0.0.1")
        : state_(std::move(state)) {
        FileDescriptor socket = listening_at(host);
        url = url_of(socket);
        listener_.emplace(
            std::move(socket), [] { return FileDescriptor{}; },
            api::Site{rules, [this](const auto& request) { return respond(request); },
                      [](const auto& /*request*/) { return 0; }, log_});
    }

    std::string url;
    std::atomic<int> orders = 0;
    std::atomic<int> hang_ups = 0;  // so many requests, other than for the status, get no answer

private:
    api::Response respond(const api::Request& request) {
        if (request.path == "/v1/status")
            return {.body =
                        fmt::format(R"({{"state":"{}","managers":[{{"guid":"{}"}},{{"node":"sm9"}}]}})", state_, url)};
        orders += request.method == "POST" && !request.caller.empty();
        if (hang_ups-- > 0) throw std::runtime_error("hung up");
        return {.body = fmt::format(R"({{"message":"Done by the {}."}})", state_) + '\n'};
    }

    const std::string state_;
    const Log log_{[](Severity /*severity*/, std::string_view /*line*/) {}};
    std::optional<api::Listener> listener_;
};

struct Urls : testing::Test {
    Urls() { std::filesystem::permissions(token_file, std::filesystem::perms::owner_read); }

    // Returns what it printed.
    std::string weft(const std::string& line, int expected_status, Variables variables = {}) {
        Words command{program("weft")};
        for (const std::string_view word : words(line)) command.emplace_back(word);
        variables.insert({{"WEFT_SOCKET", ""}, {"WEFT_URL", ""}, {"WEFT_TOKEN_FILE", token_file}});
        Process process(command, folder.path(), variables);
        EXPECT_EQ(process.wait().value_or(-1), expected_status) << line << '\n' << process.output();
        return process.output();
    }

    ScratchFolder folder;
    const std::string token_file = folder.write("token", the_token);
    StandIn master{"master"}, standby{"standby"};
    const FileDescriptor dead = closed_port(), hung = listening_at("127.0.0.1");
};

TEST_F(Urls, TheMasterIsFoundPastManagersThatAreDeadHungOrStandby) {
    const std::string all =
        fmt::format("{},{},{},{},{}/", url_of(dead), url_of(hung), url_of(hung, "https"), standby.url, master.url);
    EXPECT_THAT(weft("sweep --url " + all, 0), HasSubstr("Done by the master."));
    EXPECT_THAT(weft("--url " + all + " counters sweep", 0), HasSubstr("Done by the master."));
    EXPECT_THAT(weft("sweep", 0, {{"WEFT_URL", master.url + ", " + master.url}}), HasSubstr("Done by the master."));
    EXPECT_EQ(master.orders, 3);
    EXPECT_EQ(standby.orders, 0);
}

TEST_F(Urls, OneUrlIsThatManagerWhateverItsRole) {
    EXPECT_THAT(weft("priority 3 --url " + standby.url, 0, {{"WEFT_URL", master.url}}),
                HasSubstr("Done by the standby."));
    EXPECT_THAT(weft("config", 0, {{"WEFT_URL", standby.url}}), HasSubstr("standby"));
}

TEST_F(Urls, ASocketThatIsNamedComesBeforeTheUrlOfTheEnvironment) {
    EXPECT_THAT(weft("sweep", 3, {{"WEFT_URL", master.url}, {"WEFT_SOCKET", "none"}}), HasSubstr("E8304"));
    EXPECT_THAT(weft("sweep --socket none", 3, {{"WEFT_URL", master.url}}), HasSubstr("E8304"));
    EXPECT_THAT(weft("sweep --token_file " + token_file, 2), HasSubstr("E8302"));
    for (const std::string& wrong :
         {std::string(","), master.url + ",sm2:9315", std::string("http://admin:secret@localhost:1")})
        EXPECT_THAT(weft("sweep --url " + wrong, 2), AllOf(HasSubstr("E8305"), Not(HasSubstr("secret"))));
    EXPECT_EQ(master.orders, 0);
}

TEST_F(Urls, WithoutOneMasterItSaysWhatEachSaid) {
    const StandIn foreign("master", {.token = "another-managers-token"}), second("master");
    EXPECT_THAT(weft(fmt::format("sweep --url {},{},{}", url_of(dead), standby.url, foreign.url), 3),
                AllOf(HasSubstr(url_of(dead) + ": E8303"), HasSubstr(standby.url + ": standby, with its master on sm9"),
                      HasSubstr(foreign.url + ": E8007"), HasSubstr("E8321")));
    // On a busy host the second may answer too late to be heard.
    EXPECT_TRUE(eventually([&] {
        const int before = master.orders + second.orders;
        Process both({program("weft"), "sweep", "--token_file", token_file, "--url", master.url + "," + second.url},
                     folder.path());
        return both.wait() == 3 && occurrences(both.output(), "E8322") == 1 && master.orders + second.orders == before;
    }));
    EXPECT_EQ(standby.orders, 0);
}

TEST_F(Urls, AQuestionIsAskedAgainButAnOrderNever) {
    const std::string both = fmt::format(" --url {},{}", master.url, standby.url);
    master.hang_ups = 1;
    EXPECT_THAT(weft("sweep" + both, 3), HasSubstr("may have carried out the order"));
    EXPECT_EQ(master.orders + standby.orders, 1);
    master.hang_ups = 2;
    EXPECT_THAT(weft("config" + both, 0), HasSubstr("Done by the master."));
}

TEST_F(Urls, TheTokenLeavesLoopbackInClearTextOnlyForAManagerThatTakesIt) {
    const std::string host = own_outer_address();
    if (host.empty()) GTEST_SKIP() << "this host has only loopback";
    // Had the token come, this one would refuse even the read, and with E8020.
    const StandIn wary("master", {.token = the_token, .open_reads = true}, host);
    EXPECT_THAT(weft("config --url " + wary.url, 0), HasSubstr("Done"));
    EXPECT_THAT(weft("sweep --url " + wary.url, 3), AllOf(HasSubstr("W8323"), HasSubstr("E8025")));
    EXPECT_THAT(weft("sweep --url " + standby.url + "," + wary.url, 3), HasSubstr("E8025"));

    const StandIn trusting("master", {.token = the_token, .trusted_network = true}, host);
    EXPECT_THAT(weft("config --url " + trusting.url, 3, {{"WEFT_TOKEN_FILE", ""}}), HasSubstr("E8026"));
    EXPECT_THAT(weft("sweep --url " + trusting.url, 0), HasSubstr("Done"));
    EXPECT_EQ(trusting.orders, 1);
}

}  // namespace
}  // namespace weft::test
