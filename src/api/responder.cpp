#include "api/responder.hpp"

#include "api/endpoints/call.hpp"
#include "api/page/files.hpp"
#include "api/router.hpp"

namespace weft::api {

Response Responder::answer(Request request) try {
    if (const auto file = page_file(request.path)) {
        if (request.method != "GET") throw wrong_method(request.path, {"GET"});
        return {.content_type = std::string(file->content_type), .body = std::string(file->contents)};
    }
    const Endpoint& endpoint = route(endpoints(), request);
    return endpoint.answer({state_, request});
} catch (const Refused& refused) {
    return response_to(refused);
}

}  // namespace weft::api
