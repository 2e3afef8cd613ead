// One request on its way to an answer, and the functions that give answers.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <span>

#include "api/answers/view.hpp"
#include "api/service.hpp"

namespace weft::api {

struct Service::State {
    Sources sources;
    Instant started = std::chrono::steady_clock::now();
    std::atomic<bool> closed = false;
    mutable std::mutex reading_registrations;
};

// Thrown wherever a request turns out to have no answer. Service::answer() catches it.
struct Refused {
    int status = 400;
    Diagnostic error;
    Diagnostics details;
};
Response response_to(const Refused& refused);

class Call {
public:
    Call(const Service::State& service, const Request& asked)
        : state(service), sources(service.sources), request(asked) {}

    [[nodiscard]] bool has(const std::string& name) const { return request.parameters.contains(name); }
    [[nodiscard]] std::string text(const std::string& name) const;
    [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name, std::uint64_t least = 0,
                                                      std::uint64_t most = UINT64_MAX) const;
    // Its place among the choices.
    [[nodiscard]] std::optional<std::size_t> choice(const std::string& name,
                                                    const std::vector<std::string_view>& choices) const;
    [[nodiscard]] std::optional<bool> flag(const std::string& name) const;
    [[nodiscard]] PortRef place(const View& view, const std::string& name) const;
    // The same, where a port is needed: a host's first that has a cable, unless one is named.
    [[nodiscard]] PortRef port(const View& view, const std::string& name) const;
    // The part of a list that `offset` and `limit` ask for.
    [[nodiscard]] std::pair<std::size_t, std::size_t> page(std::size_t total) const;

    [[nodiscard]] ManagerStatus status() const;
    // Refused unless this manager runs the fabric.
    [[nodiscard]] std::shared_ptr<const View> view() const;
    // Refused without counters too.
    [[nodiscard]] std::shared_ptr<const View> counted_view() const;

    // Calls `start` with a function that any thread may give the value to, and waits for that.
    template <class T>
    T await(auto start, Duration limit = 10s) const {
        const auto promise = std::make_shared<std::promise<T>>();
        std::future<T> future = promise->get_future();
        start([promise](T value) { promise->set_value(std::move(value)); });
        wait([&](Duration pause) { return future.wait_for(pause) == std::future_status::ready; }, limit);
        return future.get();
    }

    const Service::State& state;
    const Sources& sources;
    const Request& request;

private:
    void wait(const std::function<bool(Duration)>& is_ready_within, Duration limit) const;
};

// Gathers small pieces into large writes.
class Output {
public:
    explicit Output(const Response::Writer& writer) : writer_(writer) {}
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output() { flush(); }

    void add(const auto&... pieces) {
        (text_.append(std::string_view(pieces)), ...);
        if (text_.size() >= 64 << 10) flush();
    }
    [[nodiscard]] bool is_open() const { return is_open_; }

private:
    void flush() {
        is_open_ = is_open_ && writer_({text_.data(), text_.size()});
        text_.clear();
    }

    const Response::Writer& writer_;
    fmt::memory_buffer text_;
    bool is_open_ = true;
};

inline constexpr const char* plain_text = "text/plain; charset=utf-8";

// For a label in Prometheus's or Graphviz's quotes. The text must be printable.
std::string in_quotes(std::string_view text);

// From the build: openapi.json, and the project's version.
std::string_view description();
std::string_view version();

struct Endpoint {
    std::string_view method, path;
    std::string_view parameters;  // with spaces between, and ! after each that is required
    Response (*answer)(const Call&);
};
std::span<const Endpoint> endpoints();

using Answer = Response(const Call&);
Answer get_status, get_events, follow_events, get_config, get_routing, get_metrics, get_export;
Answer get_nodes, get_node, get_links, get_map, get_counters, get_history, get_balance;
Answer get_path, get_partitions, get_groups;
Answer post_sweep, post_reroute, post_reload, post_drain, post_undrain, post_priority, post_sweeping, post_log_level;
Answer post_counter_sweep, post_counter_settings, post_counter_clearing;

// What an action answers when it is done.
Response outcome(const std::string& message, Duration taken, const Diagnostics& warnings = {});
// SA requests since the start, by their fate.
std::array<std::pair<const char*, std::uint64_t>, 7> request_fates(const Sources& sources);

}  // namespace weft::api
