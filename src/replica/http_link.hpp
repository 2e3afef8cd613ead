// Reaches a peer's API with POST /v1/peer, on a thread of its own and over one connection that is kept open.
#pragma once

#include <memory>

#include "config/config.hpp"
#include "replica/link.hpp"

namespace weft::replica {

// `url` is one of `options.peers`. A link with no token, or that would show it to the network, fails each request.
std::unique_ptr<Link> make_http_link(const std::string& url, Result<std::string> token, const ApiOptions& options);

}  // namespace weft::replica
