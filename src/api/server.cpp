#include "api/server.hpp"

#include <climits>
#include <future>

#include "api/http/listener.hpp"
#include "api/http/socket_name.hpp"
#include "api/http/sockets.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr Duration longest_lookup = 2s;

// The names by which clients may call this host.
std::vector<std::string> host_names(const ApiOptions& options) {
    std::array<char, HOST_NAME_MAX + 1> own{};
    ::gethostname(own.data(), own.size() - 1);
    const std::string full = own.data();
    std::vector<std::string> names{"localhost", full, full.substr(0, full.find('.')),
                                   options.listen.substr(0, options.listen.rfind(':'))};
    for (const std::string_view name : words(options.host_names, ", ")) names.emplace_back(name);
    return names;
}

// Tries for a TCP address until it has it: the name may not be known yet, or the port not free.
class TcpAttempts {
public:
    TcpAttempts(std::string address, const Log& log) : address_(std::move(address)), log_(log) {}

    // The port, or why there is none yet.
    std::future<Result<std::uint16_t>> first_outcome() { return first_.get_future(); }

    FileDescriptor next() {
        if (is_bound_) return {};
        auto bound = listen_on_tcp(address_);
        is_bound_ = static_cast<bool>(bound);
        if (is_bound_ && bound->address_is_absent)
            log_.report(
                {"W8013",
                 fmt::format("This host does not have the address {} yet.", local_address(bound->socket.get()).host),
                 "The API answers there as soon as it does. If it never will, mend --listen and restart."});
        if (attempts_++ == 0)
            first_.set_value(bound ? Result<std::uint16_t>(local_address(bound->socket.get()).port) : bound.error());
        else if (is_bound_)
            log_.info("The API now listens on {}.", address_);
        return is_bound_ ? std::move(bound->socket) : FileDescriptor{};
    }

private:
    std::string address_;
    const Log& log_;
    std::promise<Result<std::uint16_t>> first_;
    std::uint64_t attempts_ = 0;
    bool is_bound_ = false;
};

Site site_behind(GateRules rules, Responder& responder, const Log& log) {
    return {std::move(rules), [&responder](Request request) { return responder.answer(std::move(request)); },
            Responder::most_body_bytes, log};
}

}  // namespace

Server::Server(Sources sources) : log_(sources.log), responder_(std::move(sources)) {}

Server::~Server() { responder_.close(); }

Result<Done> Server::listen_on_socket(const std::filesystem::path& path, const std::string& group) {
    SocketFile& file = files_.emplace_back(path);
    auto socket = file.listen(group);
    // If another program has the path, do not take it when that one ends: its clients would reach us by mistake.
    if (!socket && !file.is_missing()) {
        files_.pop_back();
        return socket.error();
    }
    const auto renew = [&file, path, group, &log = log_] {
        if (!file.is_missing()) return FileDescriptor{};
        auto again = file.listen(group);
        if (!again) return FileDescriptor{};
        log.info("The API's socket {} was missing, and has been made.", path.string());
        return *std::move(again);
    };
    listeners_.emplace_back(socket ? std::move(*socket) : FileDescriptor{}, renew,
                            site_behind({.is_local = true}, responder_, log_));
    if (!socket) return socket.error();
    return Done{};
}

Result<std::uint16_t> Server::listen_on_network(const ApiOptions& options) {
    const auto token = options.token_file.empty() ? std::string() : read_token(options.token_file);
    if (!token) return token.error();
    std::optional<TlsIdentity> tls;
    if (!options.certificate_file.empty() || !options.private_key_file.empty()) {
        auto loaded = load_tls(options.certificate_file, options.private_key_file);
        if (!loaded) return loaded.error();
        tls = *std::move(loaded);
    }

    const auto attempts = std::make_shared<TcpAttempts>(options.listen, log_);
    const GateRules rules{.token = *token,
                          .host_names = host_names(options),
                          .has_tls = tls.has_value(),
                          .open_reads = options.open_reads,
                          .trusted_network = options.trusted_network};
    auto first = attempts->first_outcome();
    listeners_.emplace_back(
        FileDescriptor{}, [attempts] { return attempts->next(); }, site_behind(rules, responder_, log_), tls);
    if (first.wait_for(longest_lookup) == std::future_status::ready) return first.get();
    return Diagnostic{"W8014", fmt::format("The name in --listen {} is still being looked up.", options.listen),
                      "The API listens as soon as it is known. An IP address needs no name server."};
}

std::filesystem::path socket_path(const Config& config) {
    if (config.api.socket.empty()) return std::filesystem::path(config.cache_folder) / default_socket_file;
    return equal_ignoring_case(config.api.socket, "off") ? "" : config.api.socket;
}

}  // namespace weft::api
