// The bodies of requests about tenants, and the tenants' records. The first byte picks the endpoint, and the rest is
// its body. The rest's lines are also tried as the keys and values of records, in turn.
#include <cstdlib>

#include "api/router.hpp"
#include "base/text.hpp"
#include "intent/tenant_records.hpp"
#include "support/simulated_api.hpp"

namespace weft {
namespace {

void try_body(std::size_t choice, std::string_view body) {
    static test::SimulatedApi daemon("fattree2 3 2 2");
    constexpr std::array endpoints{std::pair("POST", "/v1/partitions"), std::pair("POST", "/v1/partitions/0x10"),
                                   std::pair("POST", "/ufmRest/resources/pkeys"),
                                   std::pair("PUT", "/ufmRest/resources/pkeys"),
                                   std::pair("POST", "/ufmRest/actions/remove_guids_from_pkey")};
    const auto [method, path] = endpoints.at(choice % endpoints.size());
    const api::Response response =
        daemon.responder.answer({.method = method, .path = path, .caller = "the fuzzer", .body = std::string(body)});
    const std::string_view answer = response.stream ? response.stream().value_or("") : std::string_view(response.body);
    if (response.status >= 500 || answer.find_first_of("\x1b\xff\r") != std::string_view::npos) std::abort();
}

// Read one by one or all at once, and written again, they must give the same tenants.
void try_records(const std::vector<Line>& texts) {
    store::Journal journal, copy;
    TenantRecords reader(journal), writer(copy);
    for (std::size_t at = 0; at + 1 < texts.size(); at += 2) {
        const std::string value(texts[at + 1].text);
        journal.apply(store::Topic::tenants,
                      {{std::string(texts[at].text), value.empty() ? std::nullopt : std::optional(value)}});
        reader.read();
    }
    writer.write(reader.read());
    const auto is_same = [](const auto& one, const auto& other) { return *one == *other; };
    for (const auto& tenants : {read_tenants(journal), read_tenants(copy)})
        if (!std::ranges::equal(tenants->all(), reader.read()->all(), is_same)) std::abort();
}

}  // namespace
}  // namespace weft

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size == 0) return 0;
    const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
    weft::try_body(data[0], text);
    weft::try_records(weft::lines(text));
    return 0;
}
