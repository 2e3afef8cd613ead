#include "sm/discovery/first_discovery.hpp"

namespace weft::sm {
namespace {

constexpr Duration link_poll_interval = 250ms;
constexpr std::uint64_t own_port_subject = UINT64_MAX;  // for the throttled log

}  // namespace

Task<std::optional<Instant>> FirstDiscovery::run() {
    co_await await_own_port();
    poller_.start_pings();
    const bool was_silent = std::exchange(reporter_.obstacle, {}).has_value();
    co_await read_fabric();
    std::optional<Instant> link_came;
    if (!fabric_.has_own_link()) link_came = co_await await_own_link();
    reporter_.warnings.forget(own_port_subject);
    if (link_came || was_silent) reporter_.log.info("The local port is up.");

    while (devices_.quarantine.awaits_a_retry() && master_may_be_hidden()) {
        co_await agenda_.alarm.wait();
        co_await observer_.observe();
        devices_.quarantine.end_probations();
    }
    co_return link_came;
}

Task<> FirstDiscovery::read_fabric() {
    co_await recollection_.read();
    const std::function<bool(PortRef)> may_wait = [this](PortRef port) { return recollection_.may_wait(port); };
    co_await observer_.observe_in_part(may_wait);
    if (!recollection_.accounts_for_the_rest()) co_await observer_.read_postponed();
}

Task<> FirstDiscovery::await_own_port() {
    const Transport& port = devices_.transport;
    while (true) {
        const bool is_found = co_await observer_.find_own_port();
        if (is_found) break;
        reporter_.obstacle = {
            "E1170", fmt::format("The local port, {}, does not answer sensibly.", port.local_port().name),
            "Check its driver and firmware. If it has an M_Key, put that in m_key. Weft keeps trying."};
        if (!port.trouble()) reporter_.warnings.report(loop_.now(), own_port_subject, *reporter_.obstacle);
        co_await sleep_for(loop_, 4 * link_poll_interval);
        // The master may have changed the M_Key, and the files here may have the new one by now.
        intake_.mark_files_stale();
        co_await intake_.refresh();
    }
}

Task<Instant> FirstDiscovery::await_own_link() {
    reporter_.obstacle = {"W1171",
                          fmt::format("The link of the local port, {}, is down.", devices_.transport.local_port().name),
                          "Weft waits for it, and carries on by itself. Check the cable and the far end."};
    reporter_.log.report(*reporter_.obstacle);
    role_.enter(wire::SmState::discovering);
    intake_.mark_files_stale();
    Instant looked;
    while (!fabric_.has_own_link()) {
        co_await sleep_for(loop_, link_poll_interval);
        looked = loop_.now();
        intake_.adopt();
        agenda_.look_at({fabric_.own.node});
        co_await observer_.observe();
    }
    reporter_.obstacle.reset();
    co_return looked;
}

// The local port names a MasterSMLID that no port found so far holds. It may be behind a device that has failed once.
bool FirstDiscovery::master_may_be_hidden() const {
    const Topology& topology = fabric_.topology;
    const wire::PortInfo& own = fabric_[fabric_.own].info;
    if (own.state == wire::PortState::no_change) return true;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present && fabric_[topology[id].at].info.lid == own.sm_lid) return false;
    return own.sm_lid.is_unicast();
}

}  // namespace weft::sm
