#include "api/responder.hpp"

#include "api/endpoints/call.hpp"
#include "api/page/files.hpp"
#include "api/router.hpp"

namespace weft::api {
namespace {

// Whatever a standby cannot do or cannot tell, its master may.
Refused with_master_url(Refused refused, const Call& call) try {
    if (refused.status != 409 && refused.status != 503) return refused;
    const ManagerStatus status = call.status();
    if (status.state == wire::SmState::master || status.master_url.empty()) return refused;
    refused.master_url = status.master_url;
    refused.error.remedy += fmt::format(" The master is at {}", status.master_url);
    return refused;
} catch (const Refused&) {
    return refused;  // the manager is stopping, and gives no status
}

}  // namespace

Response Responder::answer(Request request) try {
    if (const auto file = page_file(request.path)) {
        if (request.method != "GET") throw wrong_method(request.path, {"GET"});
        return {.content_type = std::string(file->content_type), .body = std::string(file->contents)};
    }
    const Endpoint& endpoint = route(endpoints(), request);
    return endpoint.answer({state_, request});
} catch (const Refused& refused) {
    return response_to(with_master_url(refused, {state_, request}));
}

std::size_t Responder::most_body_bytes(Request request) {
    return page_file(request.path) ? 0 : route(endpoints(), request).most_body_bytes;
}

}  // namespace weft::api
