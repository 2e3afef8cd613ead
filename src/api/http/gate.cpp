#include "api/http/gate.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "api/page/files.hpp"
#include "base/text.hpp"
#include "config/options/listen_address.hpp"

namespace weft::api {
namespace {

constexpr std::size_t wrong_tokens_remembered = 64;

bool is_ip_address(int family, std::string_view text) {
    in6_addr bytes{};
    return text.find('\0') == std::string_view::npos && ::inet_pton(family, std::string(text).c_str(), &bytes) == 1;
}

// Against DNS rebinding: a hostile page that points its own name at our address still sends that name as the Host.
// An IP address cannot be rebound, so any will do.
bool is_ours(std::string_view host, const std::vector<std::string>& names) {
    if (host.starts_with('[')) return is_ip_address(AF_INET6, host.substr(1, host.find(']') - 1));
    host = host.substr(0, host.find(':'));
    if (host.ends_with('.')) host.remove_suffix(1);
    return is_ip_address(AF_INET, host) ||
           std::ranges::any_of(names, [&](const std::string& name) { return equal_ignoring_case(name, host); });
}

bool is_cross_site(std::string_view path, const Gate::Headers& headers) {
    const auto is_own = [&](const char* scheme) { return equal_ignoring_case(headers.origin, scheme + headers.host); };
    if (!headers.origin.empty() && !is_own("http://") && !is_own("https://")) return true;
    // Other sites may link to the page, but not fetch anything else.
    return path != "/" && headers.fetch_site.ends_with("-site");
}

// The page's files hold nothing of the fabric, and must load so that it can ask for the token.
bool is_open_to_all(std::string_view path) { return path == "/metrics" || path == "/metrics/" || page_file(path); }

// A proxy adds its own word at the end of a header's list. What stands before it is the client's.
std::string_view last_of_list(std::string_view list) {
    const std::vector<std::string_view> items = words(list, ", \t");
    return items.empty() ? "" : items.back();
}

}  // namespace

Gate::Gate(GateRules rules, const Log& log)
    : rules_(std::move(rules)),
      token_(rules_.token),
      requests_(rules_.requests),
      loopback_requests_(rules_.loopback_requests),
      failures_(rules_.wrong_tokens),
      guesses_(rules_.wrong_tokens),
      log_(log) {}

Visitor Gate::identify(const std::string& address, const Headers& headers) const {
    if (rules_.is_local) return {.is_near = true, .is_confidential = true};
    // Beyond loopback anyone could claim to be a proxy, and so choose a new address for each guess.
    if (!is_loopback(address)) return {.name = address, .is_confidential = rules_.has_tls};
    if (headers.forwarded_for.empty() && headers.forwarded_proto.empty() && !headers.names_a_proxy)
        return {.name = address, .is_near = true, .is_confidential = true};

    const std::string_view far_end = last_of_list(headers.forwarded_for),
                           scheme = last_of_list(headers.forwarded_proto);
    const bool is_named = is_ip_address(AF_INET, far_end) || is_ip_address(AF_INET6, far_end);
    return {.name = fmt::format("{} through a proxy", is_named ? far_end : "a client"),
            .is_confidential = scheme.empty() ? rules_.has_tls : equal_ignoring_case(scheme, "https")};
}

bool Gate::takes_token_of(const Visitor& visitor) const {
    return !rules_.token.empty() && (visitor.is_confidential || rules_.trusted_network);
}

bool Gate::admit(const Visitor& visitor, const Request& request, const Headers& headers, Instant now) {
    check_site(request, headers);
    if (rules_.is_local) return true;
    const std::optional<std::string> offered = offered_token(headers.authorization);
    if (offered && takes_token_of(visitor)) {
        check_token(visitor, *offered, now);
        return true;
    }
    count_request(visitor, now);
    // It is not compared, so the answer says nothing of whether it was right.
    if (offered && !rules_.token.empty())
        throw Refused{403,
                      {"E8020", "a token came in clear text from beyond loopback, so it is not taken.",
                       "Make a new one. Give weftd --tls_certificate, or --trusted_network if nobody else can listen "
                       "there. A proxy that speaks TLS must send X-Forwarded-Proto: https."}};
    const bool may_read = visitor.is_near || rules_.open_reads || is_open_to_all(request.path);
    if (request.method == "GET" ? may_read : visitor.is_near && takes_token_of(visitor)) return false;
    throw lack_of_token(visitor);
}

void Gate::check_site(const Request& request, const Headers& headers) const {
    if (!rules_.is_local && !is_ours(headers.host, rules_.host_names))
        throw Refused{
            403,
            {"E8005", fmt::format("this manager does not go by the name \"{:.100}\".", printable(headers.host)),
             "Use its IP address, or add the name to weftd's --host_names."}};
    if (is_cross_site(request.path, headers))
        throw Refused{403, {"E8006", "a page of another site may not use this API.", "Open the address itself."}};
}

void Gate::check_token(const Visitor& visitor, const std::string& offered, Instant now) {
    const TokenDigest digest(offered);
    const std::scoped_lock lock(mutex_);
    const auto held_off = [&](Diagnostic why, Duration wait) {
        log_.report(now, 0,
                    {"W8021", fmt::format("{} keeps sending the API a wrong token.", visitor.name),
                     "Give that client the token of --token_file, or keep it out with a firewall."});
        return too_many_requests(std::move(why), wait);
    };
    // The right token is refused too. Otherwise a guesser would go on at full speed, and watch for another answer.
    if (const Duration wait = guesses_.wait(visitor.name, now); wait > 0s && !visitor.has_shown_token)
        throw held_off({"E8022", fmt::format("too many wrong tokens came from {}, so none is tried.", visitor.name),
                        "Wait a few seconds. The Unix socket and other addresses are not affected."},
                       wait);
    if (digest == token_) return;

    if (std::ranges::count(seen_lately_, digest) == 0) {
        guesses_.spend(visitor.name, now);
        seen_lately_.push_back(digest);
        if (seen_lately_.size() > wrong_tokens_remembered) seen_lately_.pop_front();
    }
    const Diagnostic wrong{"E8007", "that is not this manager's token.", "Send the one in weftd's --token_file."};
    if (const Duration wait = failures_.wait(visitor.name, now); wait > 0s) throw held_off(wrong, wait);
    failures_.spend(visitor.name, now);
    throw Refused{401, wrong};
}

void Gate::count_request(const Visitor& visitor, Instant now) {
    const std::scoped_lock lock(mutex_);
    RateLimit& limit = visitor.is_near ? loopback_requests_ : requests_;
    if (const Duration wait = limit.wait(visitor.name, now); wait > 0s)
        throw too_many_requests(
            {"E8023", fmt::format("too many requests without the token came from {}.", visitor.name),
             "Ask less often, or send the token."},
            wait);
    limit.spend(visitor.name, now);
}

Refused Gate::lack_of_token(const Visitor& visitor) const {
    if (rules_.token.empty())
        return {401,
                {"E8024", "this needs the token, and the manager has none.",
                 "Use the Unix socket, or give weftd --token_file. --open_reads lets anyone read."}};
    if (!takes_token_of(visitor))
        return {401,
                {"E8025", "this needs the token, which is not taken in clear text from beyond loopback.",
                 "Give weftd --tls_certificate, or --trusted_network if nobody else can listen there. A proxy that "
                 "speaks TLS must send X-Forwarded-Proto: https."}};
    return {401,
            {"E8026", "beyond loopback, this needs the manager's token.",
             "Send the one in weftd's --token_file: as a bearer token, as the password of the user admin, or with "
             "`weft --token_file`."}};
}

}  // namespace weft::api
