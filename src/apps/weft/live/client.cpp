#include "apps/weft/live/client.hpp"

#include <httplib.h>

#include <cstdlib>
#include <system_error>

#include "api/http/gate.hpp"
#include "api/socket_name.hpp"
#include "base/text.hpp"
#include "config/listen_address.hpp"
#include "daemon/port_folder.hpp"
#include "fabric/descriptions.hpp"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

// Longer than any action may wait, and than the event stream is ever silent.
constexpr time_t longest_silence_seconds = 660;

[[noreturn]] void give_up(const Diagnostic& diagnostic, Exit exit = Exit::unreachable) {
    report({diagnostic});
    throw Stop{exit};
}

std::string from_environment(const char* name, const std::string& otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr && *text != '\0' ? text : otherwise;
}

// Each of several managers on a host has a folder of its own, usually within the usual one.
std::vector<fs::path> subfolders_with_sockets(const fs::path& cache) {
    std::vector<fs::path> found;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator(cache, unknown))
        if (fs::is_socket(entry.path() / api::default_socket_file, unknown)) found.push_back(entry.path());
    std::ranges::sort(found);
    return found;
}

std::string flags_that_choose(const std::vector<fs::path>& folders) {
    std::vector<std::string> flags;
    flags.reserve(folders.size());
    for (const fs::path& folder : folders) {
        const Guid port = owner_of_folder(folder);
        flags.push_back(port ? fmt::format("--manager {}", port)
                             : fmt::format("--socket {}", (folder / api::default_socket_file).string()));
    }
    return fmt::format("{}", fmt::join(flags, ", "));
}

fs::path usual_socket() {
    const fs::path cache = cache_folder_of_host();
    std::vector<fs::path> others = subfolders_with_sockets(cache);
    std::error_code unknown;
    fs::path chosen = cache;
    if (!others.empty() && !fs::exists(cache / api::default_socket_file, unknown)) {
        if (others.size() > 1)
            give_up({"E8301", "several managers run on this host.",
                     fmt::format("Choose one: {}.", flags_that_choose(others))},
                    Exit::bad_input);
        chosen = others.front();
        others = owner_of_folder(cache) ? std::vector{cache} : std::vector<fs::path>{};
    }
    // Otherwise one rail's "all well" would pass for the whole host's.
    if (!others.empty())
        report({{"W8016",
                 fmt::format("this host has several managers, and only one is asked: {}.", flags_that_choose({chosen})),
                 fmt::format("Give that flag, or another's: {}.", flags_that_choose(others))}});
    return chosen / api::default_socket_file;
}

fs::path socket_of_port(const std::string& guid) {
    const fs::path cache = cache_folder_of_host();
    std::vector<fs::path> folders = subfolders_with_sockets(cache);
    if (owner_of_folder(cache)) folders.insert(folders.begin(), cache);
    if (const Guid port = parse_guid(trimmed(guid))) {
        for (const fs::path& folder : folders)
            if (owner_of_folder(folder) == port) return folder / api::default_socket_file;
        // Its subfolder has no socket while it is stopped.
        if (const fs::path own = existing_port_folder(cache, port); own != cache) return own / api::default_socket_file;
    }
    give_up({"E8017", fmt::format("no manager on a port {} keeps its state in {}.", abridged(guid), cache.string()),
             folders.empty() ? "Start weftd, or say where its cache folder is with OSM_CACHE_DIR."
                             : fmt::format("Choose one: {}.", flags_that_choose(folders))},
            Exit::bad_input);
}

class DaemonLine {
public:
    explicit DaemonLine(const Invocation& invocation) {
        const bool names_manager = invocation.has("--manager");
        if (names_manager && (invocation.has("--url") || invocation.has("--socket")))
            give_up({"E8015", "--manager, --socket and --url each say which weftd to ask.", "Give one of them."},
                    Exit::bad_input);
        if (invocation.has("--url") ? invocation.has("--socket")
                                    : invocation.has("--token_file") || invocation.has("--ca_file"))
            give_up({"E8302", "--url, --token_file and --ca_file are for TCP, and --socket is not.",
                     "Give one or the other."},
                    Exit::bad_input);
        if (invocation.has("--url"))
            dial(invocation);
        else if (names_manager)
            open(socket_of_port(invocation.text("--manager")));
        else
            open(invocation.text("--socket", from_environment("WEFT_SOCKET", "")));
        client_->set_connection_timeout(10);
        client_->set_read_timeout(longest_silence_seconds);
        client_->set_url_encode(false);
    }

    void send(httplib::Request& request) {
        httplib::Response response;
        httplib::Error error{};
        if (client_->send(request, response, error)) return;
        if (!socket_ || error != httplib::Error::Connection)
            give_up({"E8303", fmt::format("no whole answer came from {}: {}.", place_, httplib::to_string(error)),
                     socket_ ? "weftd may have stopped. Look at its log."
                             : "Check weftd's --listen, whether it speaks TLS, and --ca_file."});
        const bool is_shut = ::access(place_.c_str(), W_OK) != 0 && errno == EACCES;
        give_up({"E8304",
                 is_shut ? "is not open to this user." : "no weftd listens here.",
                 is_shut ? "Use sudo, or join the group that weftd's --socket_group names."
                         : "Start weftd, or say where it is with --socket, WEFT_SOCKET or OSM_CACHE_DIR.",
                 {.file = place_}});
    }

private:
    void open(const std::string& path) {
        place_ = path.empty() ? usual_socket().string() : path;
        client_.emplace(socket_.emplace(place_).text(), 80);
        client_->set_address_family(AF_UNIX);
        client_->set_default_headers({{"Host", "localhost"}});
    }

    void dial(const Invocation& invocation) {
        place_ = invocation.text("--url");
        if (place_.ends_with('/')) place_.pop_back();
        const std::size_t host = place_.starts_with("https://") ? 8 : place_.starts_with("http://") ? 7 : 0;
        if (host == 0 || !parse_listen_address(place_.substr(host)))
            give_up(
                {"E8305", fmt::format("--url cannot be {}.", place_), "Give http://HOST:PORT or https://HOST:PORT."},
                Exit::bad_input);
        client_.emplace(place_);
        if (invocation.has("--ca_file")) client_->set_ca_cert_path(invocation.text("--ca_file"));
        if (!invocation.has("--token_file")) return;
        const auto token = api::read_token(invocation.text("--token_file"));
        if (!token) give_up(token.error(), Exit::bad_input);
        client_->set_bearer_token_auth(*token);
    }

    std::string place_;
    std::optional<api::SocketName> socket_;
    std::optional<httplib::Client> client_;
};

[[noreturn]] void pass_on_refusal(int status, const std::string& body) {
    const Answer refusal = Answer::parse(body);
    if (!refusal["error"])
        give_up({"E8306", fmt::format("the answer, of HTTP status {}, is not weftd's.", status),
                 "Check --url or --socket."});
    for (const Answer& detail : refusal["details"].items()) fmt::print(stderr, "{}\n", diagnostic_text(detail));
    fmt::print(stderr, "{}\n", diagnostic_text(refusal["error"]));
    throw Stop{status == 400 || status == 404   ? Exit::bad_input
               : status == 409 || status == 504 ? Exit::found_trouble
                                                : Exit::unreachable};
}

void fetch(const Invocation& invocation, const Question& question, const std::function<void(std::string_view)>& take) {
    httplib::Params parameters = question.fixed;
    for (const auto& [name, own_name] : question.passed)
        if (invocation.has(own_name)) parameters.emplace(name, invocation.text(own_name));
    if (invocation.has("--timeout")) parameters.emplace("timeout", invocation.text("--timeout"));

    int status = 0;
    std::string refusal;
    httplib::Request request;
    request.method = question.is_action ? "POST" : "GET";
    request.path = parameters.empty() ? question.path : httplib::append_query_params(question.path, parameters);
    request.response_handler = [&](const httplib::Response& response) { return (status = response.status) != 0; };
    request.content_receiver = [&](const char* text, std::size_t size, std::uint64_t, std::uint64_t) {
        if (status == 200)
            take({text, size});
        else
            refusal.append(text, size);
        return true;
    };
    DaemonLine(invocation).send(request);
    if (status != 200) pass_on_refusal(status, refusal);
}

}  // namespace

std::vector<Parameter> with_daemon_flags(std::vector<Parameter> own) {
    own.insert(own.end(),
               {{"--socket", "PATH", "weftd's socket; by default $WEFT_SOCKET, or weft.sock in the cache folder"},
                {"--manager", "GUID", "Of several managers on this host, the one on this port"},
                {"--url", "URL", "Its --listen address instead, as http://HOST:PORT or https://HOST:PORT"},
                {"--token_file", "FILE", "The token that actions need there"},
                {"--ca_file", "FILE", "The certificate to trust there, in place of the system's"}});
    return own;
}

Answer ask(const Invocation& invocation, const Question& question) {
    std::string body;
    fetch(invocation, question, [&](std::string_view piece) { body += piece; });
    Answer answer = Answer::parse(body);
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

std::string diagnostic_text(const Answer& diagnostic) {
    std::string place = diagnostic["file"] ? to_string(diagnostic["file"]) : "";
    if (diagnostic["line"]) place += fmt::format(":{}", diagnostic["line"]);
    const std::string remedy = to_string(diagnostic["remedy"]);
    return fmt::format("{} {}{}{}{}{}", diagnostic["code"], place, place.empty() ? "" : ": ", diagnostic["cause"],
                       remedy.empty() ? "" : "\n      ", remedy);
}

}  // namespace weft::cli
