#include "apps/weft/live/daemon_address.hpp"

#include <cstdlib>

#include "api/http/token.hpp"
#include "apps/weft/live/local_socket.hpp"

namespace weft::cli {
namespace {

std::string flag_or_variable(const Invocation& invocation, const std::string& flag, const char* variable) {
    const char* value = std::getenv(variable);
    return invocation.text(flag, value != nullptr ? value : "");
}

DaemonAddress daemon_at(std::string_view url) {
    if (const auto parsed = parse_url(url)) return {parsed->text, parsed->address, parsed->is_https};
    // What stands before an @ may be the token.
    throw Stop{refuse({{"E8305",
                        fmt::format("--url or WEFT_URL cannot hold \"{}{}\".", url.find('@') == url.npos ? "" : "...@",
                                    abridged(url.substr(url.rfind('@') + 1))),
                        "Give http://HOST:PORT or https://HOST:PORT, or several with commas between."}})};
}

std::vector<DaemonAddress> daemons_at(const std::string& urls, const Invocation& invocation) {
    std::vector<DaemonAddress> all;
    for (const std::string_view url : words(urls, ", \t\r\n")) all.push_back(daemon_at(url));
    if (all.empty()) all.push_back(daemon_at(urls));
    const std::string token_file = flag_or_variable(invocation, "--token_file", "WEFT_TOKEN_FILE");
    const std::string token = token_file.empty() ? "" : value_or_stop(api::read_token(token_file));
    for (DaemonAddress& each : all) {
        each.token = token;
        each.ca_file = flag_or_variable(invocation, "--ca_file", "WEFT_CA_FILE");
    }
    return all;
}

}  // namespace

std::vector<DaemonAddress> named_daemons(const Invocation& invocation) {
    if (invocation.has("--manager") && (invocation.has("--url") || invocation.has("--socket")))
        throw Stop{
            refuse({{"E8015", "--manager, --socket and --url each say which weftd to ask.", "Give one of them."}})};
    const std::string socket = flag_or_variable(invocation, "--socket", "WEFT_SOCKET");
    const std::string urls = flag_or_variable(invocation, "--url", "WEFT_URL");
    const bool has_socket_flag = invocation.has("--socket") || invocation.has("--manager");
    const bool has_tcp_flag = invocation.has("--url") || invocation.has("--token_file") || invocation.has("--ca_file");
    if (has_tcp_flag && (has_socket_flag || (urls.empty() && !invocation.has("--url"))))
        throw Stop{refuse({{"E8302", "--url, --token_file and --ca_file are for TCP, and --socket is not.",
                            "Give one or the other."}})};
    // WEFT_SOCKET comes before WEFT_URL: an order that is meant for a demo must not reach the site's managers.
    if (has_tcp_flag || (!has_socket_flag && socket.empty() && !urls.empty())) return daemons_at(urls, invocation);
    if (invocation.has("--manager")) return {{value_or_stop(socket_of_port(invocation.text("--manager")))}};
    return {{socket.empty() ? value_or_stop(usual_socket()).string() : socket}};
}

}  // namespace weft::cli
