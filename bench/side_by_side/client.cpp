#include "client.hpp"

#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "base/files.hpp"
#include "packet_counts.hpp"
#include "support/fabrics.hpp"
#include "transport/umad/umad_transport.hpp"
#include "verify/traffic.hpp"
#include "verify/verifier.hpp"
#include "wire/components.hpp"
#include "wire/port_info.hpp"
#include "wire/records.hpp"
#include "wire/registration_records.hpp"
#include "wire/smp.hpp"
#include "wire/tables.hpp"

namespace weft::bench {
namespace {

using test::value_of;
using Seconds = std::chrono::duration<double>;

// Requests are numbered from 0, and the number is the transaction.
struct Stream {
    Address to = directed_address;
    std::size_t length = SIZE_MAX;
    Seconds lasting{1e6};
    std::size_t window = 32;
    std::function<wire::Mad(std::size_t)> request;
    std::function<void(std::size_t, wire::Bytes)> take;  // replies that report success
};

struct Tally {
    std::size_t sent = 0, answered = 0, refused = 0;
    double seconds = 0;
};

// Each reply sends the next request, on the receiving thread, so that the client itself is no bottleneck.
Tally pump(Transport& transport, const Stream& stream) {
    const Instant began = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::condition_variable drained;
    Tally tally;
    const auto in_flight = [&] { return tally.sent - tally.answered - tally.refused; };
    const auto fill_window = [&] {
        tally.seconds = Seconds(std::chrono::steady_clock::now() - began).count();
        while (in_flight() < stream.window && tally.sent < stream.length && tally.seconds < stream.lasting.count())
            transport.send(stream.to, stream.request(tally.sent++), {.timeout = 5s});
    };
    transport.start([&](const Incoming& reply) {
        const std::scoped_lock lock(mutex);
        const auto header = wire::decode<wire::MadHeader>(reply.bytes);
        const bool succeeded = !reply.timed_out && header.status == wire::Status::ok;
        ++(succeeded ? tally.answered : tally.refused);
        if (succeeded && stream.take) stream.take(static_cast<std::uint32_t>(header.transaction), reply.bytes);
        fill_window();
        if (in_flight() == 0) drained.notify_one();
    });
    {
        std::unique_lock lock(mutex);
        fill_window();
        for (std::size_t before = 0; in_flight() > 0 && std::exchange(before, tally.sent) != tally.sent;)
            drained.wait_for(lock, 10s, [&] { return in_flight() == 0; });
    }
    transport.stop();
    tally.refused += in_flight();
    return tally;
}

Tally all_answered(const Tally& tally, std::string_view what) {
    if (tally.refused > 0) throw std::runtime_error(fmt::format("{} of {} {} failed", tally.refused, tally.sent, what));
    return tally;
}

class Client {
public:
    Client(const std::string& fabric_file, const std::string& host)
        : topology_(test::parsed(value_of(read_text_file(fabric_file, fabric_file_limit)))),
          own_(topology_[test::port_named(topology_, host, 1)].end_port),
          routes_(topology_.nodes().size()) {
        std::vector<NodeId> found{topology_[own_].at.node};
        routes_[found[0].value()].emplace();
        for (std::size_t next = 0; next < found.size(); ++next)
            for (const PortNum port : topology_[found[next]].external_ports())
                if (const NodeId far = topology_[PortRef{found[next], port}].peer.node; far && !routes_[far.value()]) {
                    routes_[far.value()] = routes_[found[next].value()]->then(port);
                    found.push_back(far);
                }
    }

    std::vector<double> wire_rate(Seconds lasting) {
        const auto request = [&](std::size_t number) {
            const SwitchId id{number % topology_.switches().size()};
            return get(number, topology_[id].node, wire::LftBlock::id, 0);
        };
        const Tally tally = all_answered(pump(*transport_, {.lasting = lasting, .request = request}), "SMPs");
        return {static_cast<double>(tally.answered) / tally.seconds};
    }

    std::vector<double> paths(Seconds lasting) {
        using wire::PathRecord;
        const std::vector<Lid> hosts = read_ports();
        std::mt19937 random(1);
        const auto request = [&](std::size_t number) {
            return ask(number, wire::Method::get,
                       PathRecord{.destination_lid = hosts[random() % hosts.size()],
                                  .source_lid = hosts[random() % hosts.size()]},
                       wire::mask_of(&PathRecord::destination_lid, &PathRecord::source_lid));
        };
        const Tally tally = pump(*transport_, {.to = administrator_, .lasting = lasting, .request = request});
        if (tally.answered == 0) throw std::runtime_error("no path query was answered");
        return {static_cast<double>(tally.answered) / tally.seconds, static_cast<double>(tally.refused)};
    }

    std::vector<double> joins() {
        using Member = wire::McMemberRecord;
        read_ports();
        const auto request = [&](std::size_t number) {
            return ask(number, wire::Method::set,
                       Member{.mgid = {0xFF12'0000'FFFF'0000, Guid{number + 1}},
                              .port_gid = own_gid_,
                              .q_key = 1,
                              .pkey = default_pkey,
                              .join_state = 1},
                       wire::mask_of(&Member::mgid, &Member::port_gid, &Member::q_key, &Member::traffic_class,
                                     &Member::pkey, &Member::sl, &Member::flow_label, &Member::join_state));
        };
        const Stream stream{.to = administrator_, .length = group_count, .window = 8, .request = request};
        return {all_answered(pump(*transport_, stream), "joins").seconds};
    }

    std::vector<double> judge() {
        read_ports();
        Routes routes;
        routes.tables = read_tables();
        const Verdict verdict = verify_host_routes(topology_, routes);
        if (verdict.lost_host_pairs > 0)
            throw std::runtime_error(fmt::format("{} host pairs have no route", verdict.lost_host_pairs));
        const Bandwidth bandwidth = measure_bandwidth(topology_, routes.tables);
        return {verdict.credit_loop.empty() ? 0.0 : 1.0, bandwidth.shift, bandwidth.random};
    }

    // As a host does, it asks whichever manager its port names, and again if no answer comes.
    std::vector<double> await_path(bool from_successor) {
        using wire::PathRecord;
        const PortRef own = topology_[own_].at;
        std::atomic<std::uint16_t> own_lid = 0, sm_lid = 0;
        std::atomic<std::int64_t> answered = 0;
        transport_->start([&](const Incoming& reply) {
            const auto header = wire::decode<wire::MadHeader>(reply.bytes);
            if (reply.timed_out || header.status != wire::Status::ok) return;
            if (header.attribute == PathRecord::id && answered == 0) answered = nanoseconds_now();
            if (header.attribute != wire::PortInfo::id) return;
            const auto port = attribute_in<wire::PortInfo>(reply.bytes);
            own_lid = port.lid.value();
            sm_lid = port.sm_lid.value();
        });
        Lid first_master;
        for (std::size_t number = 0; answered == 0; std::this_thread::sleep_for(5ms)) {
            transport_->send(directed_address, get(++number, own.node, wire::PortInfo::id, own.port.value()),
                             {.timeout = 100ms});
            const Lid master{sm_lid.load()};
            if (master == Lid{}) continue;
            if (first_master == Lid{}) {
                first_master = master;
                fmt::print("ready\n");
            }
            if (from_successor && master == first_master) continue;
            transport_->send({.lid = master, .queue_pair = 1},
                             ask(++number, wire::Method::get,
                                 PathRecord{.destination_lid = master, .source_lid = Lid{own_lid.load()}},
                                 wire::mask_of(&PathRecord::destination_lid, &PathRecord::source_lid)),
                             {.timeout = 100ms});
        }
        transport_->stop();
        return {static_cast<double>(answered) / 1e9};
    }

private:
    [[nodiscard]] wire::Mad get(std::size_t number, NodeId node, wire::AttributeId what, std::size_t modifier) const {
        wire::Smp smp = wire::directed_request(routes_[node.value()].value(), wire::Method::get, what, modifier);
        smp.header.transaction = number;
        return wire::to_mad(smp);
    }

    template <class Record>
    static wire::Mad ask(std::size_t number, wire::Method method, const Record& record, wire::ComponentMask mask) {
        wire::SaHeader header{.components = mask};
        header.mad.method = method;
        header.mad.transaction = number;
        return wire::sa_mad(header, record);
    }

    template <class Attribute>
    static Attribute attribute_in(wire::Bytes reply) {
        return wire::decode<Attribute>(wire::decode<wire::Smp>(reply).payload);
    }

    // Gives the topology the LIDs that the ports hold, and returns those of the hosts.
    std::vector<Lid> read_ports() {
        std::vector<wire::PortInfo> ports(topology_.end_ports().size());
        const auto request = [&](std::size_t number) {
            const PortRef at = topology_[EndPortId{number}].at;
            return get(number, at.node, wire::PortInfo::id, at.port.value());
        };
        const auto take = [&](std::size_t number, wire::Bytes reply) {
            ports.at(number) = attribute_in<wire::PortInfo>(reply);
        };
        all_answered(pump(*transport_, {.length = ports.size(), .request = request, .take = take}), "port reads");

        std::vector<Lid> hosts;
        for (const EndPortId id : topology_.end_ports()) topology_.set_lid(id, Lid{});
        for (const EndPortId id : topology_.end_ports()) {
            const wire::PortInfo& port = ports[id.value()];
            const bool is_host = topology_.is_host(id);
            if (port.lid == Lid{} || topology_.owner_of(port.lid) || (is_host && port.state != wire::PortState::active))
                throw std::runtime_error(topology_.name(id) + " is not up");
            topology_.set_lid(id, port.lid);
            if (is_host) hosts.push_back(port.lid);
        }
        administrator_ = {.lid = ports[own_.value()].sm_lid, .queue_pair = 1};
        own_gid_ = {ports[own_.value()].subnet_prefix, transport_->local_port().guid};
        return hosts;
    }

    Lfts read_tables() {
        Lfts tables(topology_.switches().size());
        const std::size_t blocks = Lft::block_of(topology_.highest_lid()) + 1;
        const auto request = [&](std::size_t number) {
            return get(number, topology_[SwitchId{number / blocks}].node, wire::LftBlock::id, number % blocks);
        };
        const auto take = [&](std::size_t number, wire::Bytes reply) {
            tables[SwitchId{number / blocks}].set_block(number % blocks, attribute_in<wire::LftBlock>(reply).ports);
        };
        const Stream stream{.length = tables.size() * blocks, .request = request, .take = take};
        all_answered(pump(*transport_, stream), "table reads");
        return tables;
    }

    Topology topology_;
    EndPortId own_;
    std::vector<std::optional<wire::DirectedRoute>> routes_;  // by node
    Log log_{[](Severity, std::string_view) {}};
    std::unique_ptr<Transport> transport_ = value_of(open_umad_transport({}, log_));
    Address administrator_;
    Gid own_gid_;
};

}  // namespace

std::vector<double> run_client(const std::string& job, const std::string& fabric_file, const std::string& host,
                               double seconds) {
    Client client(fabric_file, host);
    if (job == "wire") return client.wire_rate(Seconds(seconds));
    if (job == "paths") return client.paths(Seconds(seconds));
    if (job == "answer" || job == "successor") return client.await_path(job == "successor");
    return job == "joins" ? client.joins() : client.judge();
}

}  // namespace weft::bench
