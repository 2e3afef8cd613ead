// Who is let in, from where and how often. No socket is involved, so the addresses are only text.
#include "api/http/gate.hpp"

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "support/config_files.hpp"
#include "support/recorded_log.hpp"

namespace weft {
namespace {

class ApiGate : public testing::Test {
protected:
    using Headers = api::Gate::Headers;
    static constexpr const char* token = "0123456789abcdef";
    static constexpr const char* right = "Bearer 0123456789abcdef";
    static constexpr const char *near = "127.0.0.1", *far = "198.51.100.7", *elsewhere = "198.51.100.8";

    void open(api::GateRules rules) {
        rules.host_names = {"sm1"};
        gate.emplace(std::move(rules), log.log());
    }
    static Headers with(const std::string& authorization) { return {.host = "sm1", .authorization = authorization}; }
    static Headers basic(const std::string& login) { return with("Basic " + absl::Base64Escape(login)); }

    // "acts", "reads", or the refusal with its Retry-After.
    std::string verdict(const api::Visitor& visitor, const Headers& headers, const api::Request& request) try {
        return gate->admit(visitor, request, headers, now) ? "acts" : "reads";
    } catch (const api::Refused& refused) {
        return fmt::format("{} {}{}", refused.status, refused.error.code.text(),
                           refused.status == 429 ? " " + refused.headers.at("Retry-After") : "");
    }
    std::string get(const std::string& address, const Headers& headers = with(""), const char* path = "/v1/status") {
        return verdict(gate->identify(address, headers), headers, {"GET", path});
    }
    std::string post(const std::string& address, const char* path = "/v1/sweep") {
        return verdict(gate->identify(address, with("")), with(""), {"POST", path});
    }
    void guess(const std::string& address, int times, Headers headers = with("")) {
        for (int each = 0; each < times; ++each) {
            headers.authorization = fmt::format("Bearer guess{}", ++guesses);
            EXPECT_EQ(get(address, headers), "401 E8007");
        }
    }

    test::RecordedLog log;
    std::optional<api::Gate> gate;
    Instant now = Instant{} + 1h;
    int guesses = 0;
};

TEST_F(ApiGate, LetsOnlyOurOwnNamesAndPagesInAndOnlyTheTokenAct) {
    open({.token = token});
    for (const char* host : {"SM1:80", "sm1.", "10.0.0.1:9315", "[::1]:9315"})
        EXPECT_EQ(get(near, {host}), "reads") << host;
    for (const char* host : {"", "sm1.example", "10.0.0.1.example", "[sm1.example]"})
        EXPECT_EQ(get(near, {host}), "403 E8005") << host;
    EXPECT_EQ(get(near, {"sm1:80", "http://sm1:80", "same-origin"}), "reads");
    for (const char* origin : {"null", "http://sm1:81", "http://other.example"})
        EXPECT_EQ(get(near, {"sm1:80", origin, "", right}), "403 E8006") << origin;
    EXPECT_EQ(get(near, {"sm1", "", "cross-site"}), "403 E8006");
    EXPECT_EQ(get(near, {"sm1", "", "cross-site"}, "/"), "reads");
    EXPECT_EQ(get(near, with("bearer 0123456789abcdef")), "acts");
    for (const char* wrong : {"Bearer", "Bearer 0123456789abcde", "Bearer 0123456789abcdef0"})
        EXPECT_EQ(get(near, with(wrong)), "401 E8007") << wrong;

    EXPECT_EQ(*api::parse_token("\xEF\xBB\xBF\r\n 0123456789abcdef\t\r\n\r\n", "file"), "0123456789abcdef");
    for (const char* text : {"", "short", "0123456789abcdef\n0123456789abcdef", "01234567 89abcdef"})
        EXPECT_FALSE(api::parse_token(text, "file")) << text;
}

TEST_F(ApiGate, BeyondLoopbackOnlyTheMetricsAndThePagesFilesAreOpen) {
    open({.token = token, .has_tls = true});
    for (const char* address : {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"})
        EXPECT_EQ(get(address), "reads") << address;
    for (const char* address : {far, "::ffff:198.51.100.7", "2001:db8::127.0.0.1", "::127.0.0.1", "fe80::1%lo", ""})
        EXPECT_EQ(get(address), "401 E8026") << address;
    for (const char* path : {"/metrics", "/metrics/", "/", "/main.js", "/style.css"})
        EXPECT_EQ(get(far, with(""), path), "reads") << path;
    for (const char* path :
         {"/v1/openapi.json", "/ufmRest/resources/pkeys", "/metrics/../v1/map", "/main.js/x", "/none"})
        EXPECT_EQ(get(far, with(""), path), "401 E8026") << path;
    EXPECT_EQ(post(far, "/metrics"), "401 E8026");
    EXPECT_EQ(get(far, with(right)), "acts");

    open({.token = token, .has_tls = true, .open_reads = true});
    EXPECT_EQ(get(far), "reads");
    EXPECT_EQ(post(far), "401 E8026");
}

TEST_F(ApiGate, WithoutATokenFileNothingPassesForTheToken) {
    open({.has_tls = true});
    for (const Headers& headers : {with(""), with("Bearer "), with(right), basic("admin:")}) {
        EXPECT_EQ(get(far, headers), "401 E8024");
        EXPECT_EQ(get(near, headers), "reads");
    }
    EXPECT_EQ(post(near), "401 E8024");
    EXPECT_EQ(get(far, with(""), "/metrics"), "reads");
}

TEST_F(ApiGate, ATokenInClearTextIsTakenOnlyOnLoopbackOrATrustedNetwork) {
    open({.token = token});
    EXPECT_EQ(get(far), "401 E8025");
    for (const Headers& headers : {with(right), with("Bearer wrong"), basic("admin:0123456789abcdef")})
        EXPECT_EQ(get(far, headers), "403 E8020");
    EXPECT_FALSE(gate->takes_token_of(gate->identify(far, {})));
    EXPECT_TRUE(gate->identify(near, {}).is_confidential);

    open({.token = token, .trusted_network = true});
    EXPECT_EQ(get(far, with(right)), "acts");
    EXPECT_EQ(get(far), "401 E8026");
    EXPECT_FALSE(gate->identify(far, {}).is_confidential);
}

TEST_F(ApiGate, BasicTakesTheTokenAsAdminsPassword) {
    open({.token = token, .has_tls = true});
    EXPECT_EQ(get(far, basic("admin:0123456789abcdef")), "acts");
    for (const char* login : {"admin:", "admin:0123456789abcdef:", "admin:wrong"})
        EXPECT_EQ(get(far, basic(login)), "401 E8007") << login;
    for (const Headers& headers : {basic("root:0123456789abcdef"), basic("admin"), with("Basic *"), with("Digest x")}) {
        EXPECT_EQ(get(far, headers), "401 E8026");
        EXPECT_EQ(get(near, headers), "reads");
    }
    Headers foreign = basic("admin:0123456789abcdef");
    foreign.origin = "https://other.example";
    EXPECT_EQ(get(far, foreign), "403 E8006");
}

TEST_F(ApiGate, AProxyOnLoopbackBringsClientsFromBeyondIt) {
    open({.token = token});
    EXPECT_EQ(get(near, {.host = "sm1", .names_a_proxy = true}), "401 E8025");
    Headers proxied{.host = "sm1", .authorization = right, .forwarded_for = "127.0.0.1, 198.51.100.7"};
    EXPECT_EQ(get(near, proxied), "403 E8020");
    proxied.forwarded_proto = "https, http";
    EXPECT_EQ(get(near, proxied), "403 E8020");
    proxied.forwarded_proto = "https";
    EXPECT_EQ(get(near, proxied), "acts");
    EXPECT_EQ(gate->identify(near, proxied).name, "198.51.100.7 through a proxy");
    EXPECT_EQ(gate->identify(near, {.forwarded_for = "root\x1b"}).name, "a client through a proxy");
    // Nobody else is believed.
    EXPECT_EQ(get(elsewhere, proxied), "403 E8020");
    EXPECT_EQ(gate->identify(elsewhere, proxied).name, elsewhere);

    guess(near, 10, proxied);
    EXPECT_EQ(get(near, proxied), "429 E8022 6");
    proxied.forwarded_for = elsewhere;
    EXPECT_EQ(get(near, proxied), "acts");
    EXPECT_EQ(get(near, with(right)), "acts");
}

TEST_F(ApiGate, AGuesserLearnsNothingAndLocksOutOnlyItsOwnAddress) {
    open({.token = token, .has_tls = true});
    guess(far, 9);
    // A success in between wins no guesses back.
    EXPECT_EQ(get(far, with(right)), "acts");
    guess(far, 1);
    for (const Headers& headers : {with(right), with("Bearer guess1"), with("Bearer new"), basic("admin:new")})
        EXPECT_EQ(get(far, headers), "429 E8022 6");
    EXPECT_EQ(log.count("W8021 198.51.100.7"), 1U);
    EXPECT_EQ(log.count("guess"), 0U);

    EXPECT_EQ(get(elsewhere, with(right)), "acts");
    EXPECT_EQ(get(far, with(""), "/metrics"), "reads");
    EXPECT_EQ(verdict({.name = far, .is_confidential = true, .has_shown_token = true}, with(right), {}), "acts");
    now += 5500ms;
    EXPECT_EQ(get(far, with(right)), "429 E8022 1");
    now += 500ms;
    EXPECT_EQ(get(far, with(right)), "acts");
    guess(far, 1);
    EXPECT_EQ(get(far, with(right)), "429 E8022 6");
}

TEST_F(ApiGate, AClientThatRepeatsAnOldTokenLocksOutNobody) {
    open({.token = token});
    for (int each = 0; each < 100; ++each)
        EXPECT_EQ(get(near, with("Bearer old")), each < 10 ? "401 E8007" : "429 E8007 6");
    EXPECT_EQ(get(near, with(right)), "acts");
}

TEST_F(ApiGate, OnlyRequestsWithoutTheTokenHaveARate) {
    open({.token = token, .has_tls = true, .open_reads = true});
    for (int each = 0; each < 200; ++each) ASSERT_EQ(get(far), "reads");
    EXPECT_EQ(get(far), "429 E8023 1");
    EXPECT_EQ(get(elsewhere), "reads");
    for (int each = 0; each < 10'000; ++each) ASSERT_EQ(get(far, with(right)) + get(near), "actsreads");
    EXPECT_EQ(get(near), "429 E8023 1");
    now += 20ms;
    EXPECT_EQ(get(far), "reads");
    EXPECT_EQ(get(far), "429 E8023 1");
}

TEST(ApiRateLimit, ACrowdOfAddressesNeitherFillsTheMemoryNorFreesAGuesser) {
    api::RateLimit limit({2, 1s});
    const Instant now = Instant{} + 1h;
    for (int each = 0; each < 2; ++each) limit.spend("guesser", now);
    for (std::size_t each = 0; each < 3 * api::RateLimit::most_clients; ++each) {
        limit.spend(std::to_string(each), now + 1us * each);
        ASSERT_LE(limit.clients(), api::RateLimit::most_clients);
    }
    EXPECT_EQ(limit.wait("guesser", now), 1s);
    EXPECT_EQ(limit.wait("newcomer", now), 0s);
}

TEST(ApiOptions, SayWhatWillBeRefusedBeyondLoopback) {
    using testing::HasSubstr;
    EXPECT_THAT(test::messages("--listen 0.0.0.0:9315"), HasSubstr("W8028"));
    EXPECT_THAT(test::messages("--listen sm1:9315 --token_file t"), HasSubstr("W8029"));
    EXPECT_THAT(test::messages("--listen [::]:9315 --token_file t --open_reads"), HasSubstr("refuses every action"));
    EXPECT_THAT(test::messages("--listen localhost:1 --trusted_network"), HasSubstr("(needs --token_file)"));
    for (const char* flags : {"localhost:9315", "0.0.0.0:9315 --open_reads", "sm1:1 --token_file t --trusted_network",
                              "sm1:1 --token_file t --tls_certificate c"})
        EXPECT_EQ(test::messages(std::string("--listen ") + flags), "loaded ") << flags;
}

}  // namespace
}  // namespace weft
