// For the fuzzer and the benchmark: the API of a daemon that has brought a fabric up and read its counters twice.
#pragma once

#include "api/responder.hpp"
#include "daemon/daemon.hpp"
#include "sim/traffic.hpp"
#include "store/event_log.hpp"
#include "support/fabrics.hpp"

namespace weft::test {

class SimulatedApi {
public:
    explicit SimulatedApi(std::string_view recipe) : fabric_(loop_, generated(recipe)) {
        if (!daemon_.start() || !loop_.run_until([this] { return is_up_; }, 10min))
            throw std::runtime_error("the fabric did not come up");
        sim::Traffic traffic(loop_, fabric_, 500ms);
        traffic.shuffle(1);
        for (int sweep = 0; sweep < 2; ++sweep) {
            loop_.run_for(1s);
            std::ignore = responder.answer({"POST", "/v1/counters/sweep", {}, "a test"});
        }
    }

private:
    EventLoop loop_{EventLoop::Time::simulated};
    sim::Fabric fabric_;
    std::unique_ptr<Transport> transport_ = fabric_.open_port(port_named(fabric_.topology(), "node00000", 1));
    Storage storage_;
    store::EventLog events_;
    bool is_up_ = false;
    Log log_{[this](Severity severity, std::string_view line) {
        events_.add(severity, line);
        is_up_ = is_up_ || line.starts_with("SUBNET UP");
    }};
    Daemon daemon_{Loops::all_on(loop_),
                   *transport_,
                   storage_,
                   std::make_shared<const Config>(Config{.performance = {.enabled = true}}),
                   log_,
                   [](bool) {}};

    api::Sources sources() {
        api::Sources all = daemon_.api_sources(events_);
        all.run_until = [this](const auto& done, Duration limit) { return loop_.run_until(done, limit); };
        return all;
    }

public:
    api::Responder responder{sources()};
};

}  // namespace weft::test
