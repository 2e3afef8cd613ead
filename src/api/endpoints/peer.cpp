// POST /v1/peer, by which managers keep their journals equal. The bodies are theirs alone: see replica/message.hpp.
#include "api/endpoints/call.hpp"

namespace weft::api {

Response post_peer(const Call& call) {
    if (!call.sources.answer_peer)
        throw Refused{
            409, {"E2514", "this manager has no peers.", "Start each of the two with --peer and the other's URL."}};
    auto reply = call.await<Result<std::string>>(
        [&](const auto& finish) { call.sources.answer_peer(call.request.body, call.request.is_confidential, finish); });
    if (!reply) throw Refused{reply.error().code.is_warning() ? 503 : 409, reply.error()};
    return {.content_type = "application/msgpack", .body = *std::move(reply)};
}

}  // namespace weft::api
