#include "apps/weft/live/client.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <httplib.h>

#include <csignal>

#include "apps/weft/live/master_search.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"

namespace weft::cli {
namespace {

[[noreturn]] void give_up(const Diagnostic& diagnostic) { throw Stop{refuse({diagnostic}, Exit::unreachable)}; }

// While it lives, a write to a manager that has hung up is an error to report, and does not end the program.
class BrokenPipesIgnored {
public:
    BrokenPipesIgnored() = default;
    BrokenPipesIgnored(const BrokenPipesIgnored&) = delete;
    BrokenPipesIgnored& operator=(const BrokenPipesIgnored&) = delete;
    ~BrokenPipesIgnored() { std::signal(SIGPIPE, before_); }

private:
    void (*before_)(int) = std::signal(SIGPIPE, SIG_IGN);
};

[[noreturn]] void pass_on_refusal(int status, const std::string& body) {
    const JsonValue refusal = JsonValue::parse(body);
    if (!refusal["error"])
        give_up({"E8306", fmt::format("the answer, of HTTP status {}, is not weftd's.", status),
                 "Check --url or --socket."});
    for (const JsonValue& detail : refusal["details"].items()) fmt::print(stderr, "{}\n", diagnostic_text(detail));
    fmt::print(stderr, "{}\n", diagnostic_text(refusal["error"]));
    throw Stop{status == 400 || status == 404   ? Exit::bad_input
               : status == 409 || status == 504 ? Exit::found_trouble
                                                : Exit::unreachable,
               refusal["error"]["code"].raw()};
}

void fetch(const Invocation& invocation, const Question& question, const std::function<void(std::string_view)>& take) {
    httplib::Params parameters = question.fixed;
    for (const std::string& name : question.passed)
        if (invocation.has(name)) parameters.emplace(lower_case(words(name, "-")[0]), invocation.text(name));
    if (invocation.has("--timeout")) parameters.emplace("timeout", invocation.text("--timeout"));

    std::list<DaemonConnection> daemons;
    for (DaemonAddress& address : named_daemons(invocation)) daemons.emplace_back(std::move(address));
    std::optional<BrokenPipesIgnored> while_asking(std::in_place);
    DaemonConnection& daemon = daemons.size() == 1 ? daemons.front() : find_master(daemons);
    const auto reply =
        daemon.send({question.is_action ? question.method : "GET",
                     parameters.empty() ? question.path : httplib::append_query_params(question.path, parameters),
                     question.body, [&](std::string_view piece) {
                         while_asking.reset();  // so that `weft export | head` ends quietly
                         take(piece);
                     }});
    if (!reply) give_up(reply.error());
    if (reply->status == 401 && daemon.withholds_token())
        report({{"W8323",
                 fmt::format("the token was not sent, since {} does not take it in clear text.", daemon.address.text),
                 "Use https, or an SSH tunnel."}});
    if (reply->status != 200) pass_on_refusal(reply->status, reply->body);
}

}  // namespace

std::vector<Parameter> with_daemon_flags(std::vector<Parameter> own) {
    own.insert(
        own.end(),
        {{"--socket", "PATH", "weftd's socket; by default $WEFT_SOCKET, or weft.sock in the cache folder"},
         {"--manager", "GUID", "Of several managers on this host, the one on this port"},
         {"--url", "URL,...",
          "Its --listen address instead, as http[s]://HOST:PORT, or $WEFT_URL; of several, the master"},
         {"--token_file", "FILE", "The token to show there; by default $WEFT_TOKEN_FILE"},
         {"--ca_file", "FILE", "The certificate to trust there, in place of the system's; by default $WEFT_CA_FILE"}});
    return own;
}

std::string path_segment(std::string_view text) {
    std::string segment;
    for (const unsigned char one : text)
        segment += absl::ascii_isalnum(one) ? std::string(1, static_cast<char>(one)) : fmt::format("%{:02X}", one);
    return segment;
}

void add_period(const Invocation& invocation, Question& question) {
    const absl::Time now = absl::Now();
    for (const std::string name : {"--since", "--until"})
        if (invocation.has(name)) {
            const absl::Time time =
                value_or_stop(parse_typed_time(name, invocation.text(name), now, absl::LocalTimeZone()));
            question.fixed.emplace(name.substr(2), absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone()));
        }
}

JsonValue ask(const Invocation& invocation, const Question& question) {
    std::string body;
    fetch(invocation, question, [&](std::string_view piece) { body += piece; });
    JsonValue answer = JsonValue::parse(body);
    if (answer.is_null()) pass_on_refusal(200, "");
    return answer;
}

void ask_for_lines(const Invocation& invocation, const Question& question,
                   const std::function<void(std::string_view)>& take) {
    std::string unended;
    fetch(invocation, question, [&](std::string_view piece) {
        for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1))
            take(std::exchange(unended, {}).append(piece.substr(0, end)));
        unended += piece;
        std::fflush(stdout);
    });
}

std::string diagnostic_text(const JsonValue& diagnostic) {
    std::string place = diagnostic["file"] ? to_string(diagnostic["file"]) : "";
    if (diagnostic["line"]) place += fmt::format(":{}", diagnostic["line"]);
    const std::string remedy = to_string(diagnostic["remedy"]);
    return fmt::format("{} {}{}{}{}{}", diagnostic["code"], place, place.empty() ? "" : ": ", diagnostic["cause"],
                       remedy.empty() ? "" : "\n      ", remedy);
}

}  // namespace weft::cli
