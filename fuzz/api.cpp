// The parts of a request that Weft parses itself. The first byte picks the endpoint. Each line is the value of one of
// its parameters, or leaves that out if it is empty. The lines are also tried as headers, a path, a token and an
// address.
#include <cstdlib>

#include "api/http/gate.hpp"
#include "api/router.hpp"
#include "base/text.hpp"
#include "config/options/listen_address.hpp"
#include "support/simulated_api.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    static test::SimulatedApi daemon("fattree2 3 2 2");
    if (size == 0) return 0;
    const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
    std::vector<std::string> values;
    for (const Line& line : lines(text)) values.emplace_back(line.text);
    values.resize(8);

    const std::string token = "0123456789abcdef";
    const Log log([](Severity, std::string_view) {});
    api::Gate gate({.token = token, .host_names = {"localhost"}}, log);
    const api::Gate::Headers headers{values[0], values[1], values[2], values[3], values[4], values[5]};
    const api::Visitor visitor = gate.identify("127.0.0.1", headers);
    if (visitor.name != printable(visitor.name)) std::abort();
    try {
        if (gate.admit(visitor, {"POST", "/v1/sweep"}, headers, {}) && api::offered_token(values[3]) != token)
            std::abort();
    } catch (const api::Refused& refused) {
        std::ignore = api::response_to(refused);
    }
    std::ignore = api::parse_token(text, "token");
    std::ignore = parse_listen_address(values[0]);

    const api::Endpoint& endpoint = api::endpoints()[data[0] % api::endpoints().size()];
    api::Request request{std::string(endpoint.method), std::string(endpoint.path), {}, "the fuzzer"};
    auto value = values.begin();
    for (const std::string_view name : words(endpoint.parameters, " !"))
        if (const std::string& given = *value++; !given.empty()) request.parameters.emplace(name, given);
    const auto check = [](const api::Response& response) {
        std::string answer = response.body;
        if (response.stream) answer = response.stream().value_or("");
        if (answer.find_first_of("\x1b\xff\r") != std::string::npos) std::abort();
    };
    check(daemon.responder.answer(request));
    check(daemon.responder.answer({"GET", "/v1/" + values[0]}));
    return 0;
}
