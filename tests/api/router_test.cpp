// Routing by method and pattern, on a table of its own.
#include "api/router.hpp"

#include <gmock/gmock.h>

namespace weft {
namespace {

constexpr auto sample_table = std::to_array<api::Endpoint>({
    {"GET", "/keys/all", "", nullptr},
    {"GET", "/keys/{key}", "verbose", nullptr},
    {"PUT", "/keys/{key}", "", nullptr, 4},
    {"DELETE", "/keys/{key}/guids/{guids}", "", nullptr},
});

// The row and the parameters, or the refusal.
std::string routed(api::Request request) try {
    std::string text = fmt::format("row {}", &api::route(sample_table, request) - sample_table.data());
    for (const auto& [name, value] : request.parameters) text += fmt::format(" {}={}", name, value);
    return text;
} catch (const api::Refused& refused) {
    return fmt::format("{} {}{}", refused.status, refused.error.code.text(),
                       refused.headers.contains("Allow") ? " " + refused.headers.at("Allow") : "");
}

TEST(ApiRouter, TakesTheFirstRowThatMatchesAndNamesTheSegments) {
    EXPECT_EQ(routed({"GET", "/keys/all"}), "row 0");
    EXPECT_EQ(routed({"GET", "/keys/0x12/", {{"verbose", "1"}}}), "row 1 key=0x12 verbose=1");
    EXPECT_EQ(routed({"GET", "/keys/a%2Fb%20c+d%"}), "row 1 key=a/b c+d%");
    EXPECT_EQ(routed({"DELETE", "/keys/7/guids/1,2", {}, "a test"}), "row 3 guids=1,2 key=7");
    for (const char* path : {"", "/keys", "/keys/7/guids", "/keys/all%00/x"})
        EXPECT_EQ(routed({"GET", path}), "404 E8210") << path;
    EXPECT_EQ(routed({"GET", "/keys/7", {{"key", "8"}}}), "400 E8208");
}

TEST(ApiRouter, SaysWhichMethodsAPathAllows) {
    EXPECT_EQ(routed({"POST", "/keys/all"}), "405 E8211 GET, HEAD, PUT");
    EXPECT_EQ(routed({"GET", "/keys/7/guids/1"}), "405 E8211 DELETE");
}

TEST(ApiRouter, ABodyNeedsARowThatTakesOneAndACallerWhoMayAct) {
    EXPECT_EQ(routed({"PUT", "/keys/7", {}, "a test", "{}"}), "row 2 key=7");
    EXPECT_EQ(routed({"PUT", "/keys/7", {}, "", "{}"}), "401 E8212");
    EXPECT_EQ(routed({"PUT", "/keys/7/", {}, "a test", "1234"}), "row 2 key=7");
    EXPECT_EQ(routed({"PUT", "/keys/7", {}, "a test", "12345"}), "413 E8009");
    EXPECT_EQ(routed({"DELETE", "/keys/7/guids/1", {}, "a test", "{}"}), "413 E8221");
}

}  // namespace
}  // namespace weft
