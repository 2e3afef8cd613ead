// What the live commands print of a daemon's answer, which a stand-in gives from a socket in a scratch folder.
#include <gmock/gmock.h>
#include <sys/un.h>

#include <array>

#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

struct Printing : testing::Test {
    std::string printed(Words command, int http_status, std::string_view body, int expected_status) {
        const std::string path = folder.path() / fmt::format("socket{}", ++calls);
        sockaddr_un address{.sun_family = AF_UNIX};
        path.copy(address.sun_path, sizeof(address.sun_path) - 1);
        const FileDescriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const timeval patience{.tv_sec = 30};
        ::setsockopt(listener.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
        EXPECT_EQ(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
        EXPECT_EQ(::listen(listener.get(), 1), 0);

        command.insert(command.begin(), program("weft"));
        command.insert(command.end(), {"--socket", path});
        Process process(command, folder.path() / std::to_string(calls));
        const FileDescriptor client(::accept(listener.get(), nullptr, nullptr));
        std::array<char, 4096> request{};
        EXPECT_GT(::recv(client.get(), request.data(), request.size(), 0), 0);
        const std::string answer =
            fmt::format("HTTP/1.1 {} -\r\nContent-Length: {}\r\n\r\n{}", http_status, body.size(), body);
        EXPECT_EQ(::send(client.get(), answer.data(), answer.size(), MSG_NOSIGNAL), std::ssize(answer));
        EXPECT_EQ(process.wait().value_or(-1), expected_status) << process.output();
        return process.output();
    }

    std::string status(std::string_view state, std::string_view finding, int expected_status) {
        return printed({"status"}, 200,
                       fmt::format(R"({{"state": "{}", "health": {{"verdict": "{}", "summary": "{}", "findings": [{}]}},
                                        "counters": {{"enabled": true, "interval_seconds": 5, "sweeps": 0}}}})",
                                   state, finding.empty() ? "well" : "faults",
                                   finding.empty() ? "all well" : "1 trouble", finding),
                       expected_status);
    }

    ScratchFolder folder;
    unsigned calls = 0;
};

TEST_F(Printing, ATroubleIsBadNewsInAnyRole) {
    EXPECT_THAT(status("master", "", 0), testing::HasSubstr("all well"));
    for (const char* state : {"master", "standby"}) {
        const std::string text = status(
            state, R"({"code": "E1", "severity": "critical", "text": "db: it is full.", "remedy": "Free it."})", 1);
        EXPECT_THAT(text, testing::ContainsRegex("critical +E1 db: it is full.\n +Free it.\n"));
        EXPECT_THAT(text, testing::Not(testing::HasSubstr("all well")));
    }
}

TEST_F(Printing, AStandbyDoesNotPromiseToReadCounters) {
    EXPECT_THAT(status("standby", "", 0), testing::HasSubstr("only the master reads them"));
    EXPECT_THAT(status("master", "", 0), testing::HasSubstr("read every 5 s"));
}

TEST_F(Printing, AnOrderNamesAllThatIsLeftAndItsWarnings) {
    EXPECT_EQ(printed({"reload"}, 409, R"({"error": {"code": "E3", "cause": "not done.", "remedy": ""},
                  "details": [{"code": "E1", "cause": "ant", "remedy": ""}, {"code": "E2", "cause": "bee", "remedy": ""}]})",
                      1),
              "E1 ant\nE2 bee\nE3 not done.\n");
    EXPECT_THAT(printed({"reload"}, 200,
                        R"({"message": "Done.", "warnings": [{"code": "W1", "cause": "odd", "remedy": ""}]})", 0),
                testing::HasSubstr("W1 odd\n"));
}

TEST_F(Printing, AKeyThatIsRevokedButStillHeldIsMarked) {
    EXPECT_THAT(printed({"partitions", "a"}, 200,
                        R"({"partitions": [{"members": [{"node": "ant", "full": true, "revoked": true}]}]})", 0),
                testing::ContainsRegex("ant .* full; revoked, not yet removed"));
}

TEST_F(Printing, LongNamesThatDifferOnlyInTheMiddleAreShownWhole) {
    const std::string side(45, 'x'), one = side + "-07-" + side, other = side + "-08-" + side;
    const std::string body = fmt::format(
        R"({{"total": 1, "links": [{{"from": {{"node": "{}", "port": 1}}, "to": {{"node": "{}", "port": 2}}}}]}})", one,
        other);
    EXPECT_THAT(printed({"links"}, 200, body, 0), testing::HasSubstr(one + ":1  " + other + ":2"));
}

}  // namespace
}  // namespace weft::test
