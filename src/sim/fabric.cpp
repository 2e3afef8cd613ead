#include "sim/fabric.hpp"

#include "base/text.hpp"
#include "sim/world.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t most_refusals_kept = 1000;

void set_cut(World& world, PortRef at, bool cut) {
    DevicePort& port = world[at];
    if (!port.cable || port.cut == cut) return;
    port.cut = world[port.cable].cut = cut;
    retrain(world, at);
}

void announce_capabilities(World& world, PortRef at, bool description_changed) {
    const wire::PortInfo& info = world[at].info;
    raise_trap(world, at, wire::TrapNumber::capabilities_changed,
               wire::CapabilityDetails{.lid = info.lid,
                                       .other_changes = description_changed,
                                       .capability_mask = info.capability_mask,
                                       .description_changed = description_changed});
}

}  // namespace

World::World(EventLoop& event_loop, const Topology& given, const Settings& chosen)
    : loop(event_loop), topology(given), settings(chosen), events(event_loop), random(chosen.seed) {
    devices.reserve(topology.nodes().size());
    for (const NodeId node : topology.nodes()) {
        devices.add(make_device(topology, node));
        histories[histories.add({})].ports.resize(topology[node].ports.size());
    }
    for (const NodeId node : topology.nodes())
        for (const PortNum port : topology[node].external_ports()) complete_training(*this, {node, port});
    // Treat the initial port states as known to all, so that a wrong first request is not excused.
    for (DeviceHistory& device : histories)
        for (PortHistory& port : device.ports) port.read_at = {};
    if (settings.leftovers) leave_leftovers(*this);
    if (!settings.keep_lids) return;
    for (const EndPortId id : topology.end_ports()) {
        (*this)[topology[id].at].info.lid = topology[id].lid;
        (*this)[topology[id].at].info.lmc = topology[id].lmc;
    }
}

void World::refuse(const std::string& what) {
    if (excuse && excuse()) return void(++statistics.excused);
    const std::string line = printable(what);
    ++statistics.refused;
    if (refusals.size() < most_refusals_kept) refusals.push_back(line);
    if (refusal_observer) refusal_observer(line);
}

Agent::~Agent() { kernel_.remove_agent(id_); }

std::errc Agent::send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) {
    return kernel_.send(id_, to, mad, retry_policy);
}

Fabric::Fabric(EventLoop& loop, const Topology& topology, const Settings& settings)
    : world_(std::make_unique<World>(loop, topology, settings)) {}

Fabric::~Fabric() = default;

std::unique_ptr<Agent> Fabric::register_agent(PortRef at, Registration registration, Transport::Receiver receiver) {
    const auto id = world_->kernel.add_agent(world_->end_port(at), std::move(registration), std::move(receiver));
    return id ? std::make_unique<Agent>(world_->kernel, *id) : nullptr;
}

bool Fabric::set_is_sm(PortRef at, bool is_sm) {
    const PortRef self = world_->end_port(at);
    wire::PortInfo& info = (*world_)[self].info;
    if (info.capabilities().has(wire::Capability::is_sm) == is_sm) return !is_sm;
    info.capability_mask ^= 1U << static_cast<unsigned>(wire::Capability::is_sm);
    announce_capabilities(*world_, self, false);
    return true;
}

void Fabric::on_client_reregister(std::function<void(PortRef)> observer) {
    world_->reregister_observer = std::move(observer);
}

void Fabric::replace_kernel(PortRef at, std::function<void(const Datagram&)> receiver) {
    world_->real_kernels[at] = std::move(receiver);
}

void Fabric::transmit(Datagram datagram) {
    const PortRef from = datagram.sender;
    sim::transmit(*world_, from, std::move(datagram));
}

void Fabric::set_noise(const Noise& noise) { world_->settings.noise = noise; }
void Fabric::cut(PortRef either_end) { set_cut(*world_, either_end, true); }
void Fabric::restore(PortRef either_end) { set_cut(*world_, either_end, false); }

void Fabric::flap(PortRef either_end, Duration period, unsigned times) {
    if (times == 0) return;
    cut(either_end);
    world_->events.after(period / 2, [this, either_end] { restore(either_end); });
    world_->events.after(period, [this, either_end, period, times] { flap(either_end, period, times - 1); });
}

void Fabric::connect(PortRef a, PortRef b, LinkRate rate) {
    World& world = *world_;
    for (const PortRef end : {a, b}) {
        const PortRef old = world[end].cable;
        if (!old) continue;
        cut(end);
        world[end].cable = world[old].cable = {};
        world.recabled_at = world.events.now();
    }
    for (const PortRef end : {a, b}) {
        world[end].cable = end == a ? b : a;
        world[end].cut = false;
        world[end].support(rate);
    }
    retrain(world, a);
}

void Fabric::set_power(NodeId node, bool on) {
    World& world = *world_;
    Device& device = world[node];
    if (std::exchange(device.powered, on) == on) return;
    ++world.histories[node].boots;
    for (const PortNum port : device.ports.ids()) {
        retrain(world, {node, port});
        world.traps.erase(PortRef{node, port});
        world.history({node, port}).lease_ends.reset();
    }
    device.reset();
    if (device.is_switch()) set_state(world, {node, management_port}, wire::PortState::init);
}

void Fabric::reboot(NodeId node, Duration downtime) {
    set_power(node, false);
    world_->events.after(downtime, [this, node] { set_power(node, true); });
}

void Fabric::rewrite_replies(NodeId node, Rewriter rewriter) { world_->histories[node].rewriter = std::move(rewriter); }

void Fabric::set_guid(NodeId node, Guid guid) {
    Device& device = edit(node);
    device.node_info.node_guid = guid;
    for (const PortNum port : device.ports.ids())
        if (device.ports[port].guid) device.ports[port].guid = Guid{guid.value() + port.value()};
}

void Fabric::set_description(NodeId node, std::string_view text) {
    Device& device = edit(node);
    device.description = wire::NodeDescription::of(text);
    for (const PortNum port : device.ports.ids())
        if (device.ports[port].guid) announce_capabilities(*world_, {node, port}, true);
}

void Fabric::raise_port_trap(PortRef at, wire::TrapNumber number) {
    raise_trap(*world_, world_->end_port(at), number, wire::PortErrorDetails{lid(at), at.port});
}

Device& Fabric::edit(NodeId node) { return (*world_)[node]; }
const Topology& Fabric::topology() const { return world_->topology; }
const Device& Fabric::operator[](NodeId node) const { return (*world_)[node]; }
Delivery Fabric::send_data(const DataPacket& packet) { return sim::send_data(*world_, packet); }

void Fabric::set_path_sls(std::function<Sl(PortRef, Lid)> sl_of) { world_->path_sls = std::move(sl_of); }

void Fabric::excuse_while(std::function<bool()> condition) { world_->excuse = std::move(condition); }

std::string Fabric::find_loop() const { return sim::find_loop(*world_); }
Instant Fabric::next_event() const { return world_->events.next(); }
const Statistics& Fabric::statistics() const { return world_->statistics; }
const std::vector<std::string>& Fabric::refusals() const { return world_->refusals; }
void Fabric::on_refusal(std::function<void(const std::string&)> observer) {
    world_->refusal_observer = std::move(observer);
}

}  // namespace weft::sim
