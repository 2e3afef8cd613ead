// What an endpoint is given: the request, with checked access to its parameters and to the state of the fabric.
// Each function here throws Refused if it cannot deliver.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <future>

#include "api/endpoints/view.hpp"
#include "api/responder.hpp"

namespace weft::api {

struct ChosenNodes {
    std::vector<NodeId> nodes;           // each once
    absl::flat_hash_set<PortRef> named;  // with no_port for a whole node; empty if all are chosen

    [[nodiscard]] bool has(PortRef at) const {
        return named.empty() || named.contains(at) || named.contains(PortRef{at.node, no_port});
    }
};

class Call {
public:
    Call(const SharedState& shared, const Request& asked) : state(shared), sources(shared.sources), request(asked) {}

    [[nodiscard]] bool has(const std::string& name) const { return request.parameters.contains(name); }
    [[nodiscard]] std::string text(const std::string& name) const;
    [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name, std::uint64_t least = 0,
                                                      std::uint64_t most = UINT64_MAX) const;
    // The index of the parameter's value among the choices.
    [[nodiscard]] std::optional<std::size_t> choice(const std::string& name,
                                                    const std::vector<std::string_view>& choices) const;
    [[nodiscard]] std::optional<bool> flag(const std::string& name) const;
    // As people type it: "90m", "03:00", or a date.
    [[nodiscard]] std::optional<health::WallTime> time(const std::string& name) const;
    // All that the parameter names: a host is all its adapters, and a host list all its hosts or switches. Each has
    // no_port unless a port is named too. There is at least one.
    [[nodiscard]] std::vector<PortRef> nodes_or_ports(const View& view, const std::string& name) const;
    // What the parameter `node` names. Without that parameter, all nodes by name.
    [[nodiscard]] ChosenNodes chosen_nodes(const View& view) const;

    [[nodiscard]] ManagerStatus status() const;
    // The findings as of now, with the status that they follow from. It is never refused for the manager's role.
    [[nodiscard]] std::shared_ptr<const health::Report> health() const;
    // Refused unless this manager is the master, and has brought the fabric up.
    [[nodiscard]] std::shared_ptr<const View> view() const;
    // The same, and also refused if no counters are read.
    [[nodiscard]] std::shared_ptr<const View> view_with_counters() const;

    // Calls `start` with a callback, and waits until some thread has called that with the value.
    template <class T>
    T await(auto start, Duration limit = 10s) const {
        const auto promise = std::make_shared<std::promise<T>>();
        std::future<T> future = promise->get_future();
        start([promise](T value) { promise->set_value(std::move(value)); });
        wait([&](Duration pause) { return future.wait_for(pause) == std::future_status::ready; }, limit);
        return future.get();
    }

    const SharedState& state;
    const Sources& sources;
    const Request& request;

private:
    void wait(const std::function<bool(Duration)>& is_ready_within, Duration limit) const;
};

// With each adapter that has no_port replaced by its ports that have a cable, and then those that have lost one.
std::vector<PortRef> with_rails(const View& view, const std::vector<PortRef>& named);
// Refuses an answer in full for more nodes, ports or paths than anyone reads.
void limit_answers_in_full(std::size_t count);

// The 503 of a manager that is not the master, or has not looked at the fabric yet.
Refused no_survey(const ManagerStatus& now);
// The 404 for a partition or group that does not exist.
Refused no_such(std::string_view kind, const std::string& name);

inline double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Quotes and escapes a label for Prometheus or Graphviz. The text must hold no control characters.
std::string in_quotes(std::string_view text);

// From the build: openapi.json, and the project's version.
std::string_view description();
std::string_view version();

// How many SA requests were answered, refused and so on since the start.
std::array<std::pair<const char*, std::uint64_t>, 7> request_fates(const Sources& sources);

}  // namespace weft::api
