#include "sim/served/session.hpp"

#include <cstring>

#include "base/text.hpp"
#include "sim/served/names.hpp"

namespace weft::sim {
namespace {

using protocol::Operation;

// A client that does not read loses the MADs beyond this, as it would at the kernel's limit of 200,000.
constexpr std::size_t most_queued_bytes = 200'000 * (sizeof(ib_user_mad) + wire::mad_size);

template <class T>
std::string_view as_text(const T& plain) {
    return {reinterpret_cast<const char*>(&plain), sizeof(plain)};
}

template <class T>
T from_text(std::string_view text) {
    T plain;
    std::memcpy(static_cast<void*>(&plain), text.data(), sizeof(plain));
    return plain;
}

Address from_umad(const ib_mad_addr_t& umad) {
    Address address{.lid = Lid{be16toh(umad.lid)},
                    .queue_pair = be32toh(umad.qpn),
                    .sl = Sl{umad.sl & 15},
                    .path_bits = umad.path_bits,
                    .pkey_index = umad.pkey_index};
    if (umad.grh_present == 0) return address;
    address.global = {.flow_label = be32toh(umad.flow_label),
                      .gid_index = umad.gid_index,
                      .hop_limit = umad.hop_limit,
                      .traffic_class = umad.traffic_class};
    wire::read_field(address.global->gid, umad.gid, 0, 128);
    return address;
}

ib_mad_addr_t to_umad(const Address& address) {
    ib_mad_addr_t umad{};
    umad.qpn = htobe32(address.queue_pair);
    umad.lid = htobe16(address.lid.value());
    umad.sl = address.sl.value();
    umad.path_bits = address.path_bits;
    umad.pkey_index = address.pkey_index;
    if (!address.global) return umad;
    umad.grh_present = 1;
    umad.gid_index = address.global->gid_index;
    umad.hop_limit = address.global->hop_limit;
    umad.traffic_class = address.global->traffic_class;
    umad.flow_label = htobe32(address.global->flow_label);
    wire::write_field(address.global->gid, umad.gid, 0, 128);
    return umad;
}

protocol::PortFacts facts_of(const Device& device, PortNum number) {
    const DevicePort& port = device.ports[number];
    const wire::PortInfo& info = port.info;
    protocol::PortFacts facts{
        .port = {.portnum = number.value(),
                 .base_lid = info.lid.value(),
                 .lmc = info.lmc,
                 .sm_lid = info.sm_lid.value(),
                 .sm_sl = info.sm_sl.value(),
                 .state = static_cast<unsigned>(info.state),
                 .phys_state = static_cast<unsigned>(info.physical_state),
                 .rate = info.active_rate(info.capabilities()).value_or(LinkRate{}).megabits() / 1000,
                 .capmask = htobe32(info.capability_mask),
                 .gid_prefix = htobe64(info.subnet_prefix),
                 .port_guid = htobe64(port.guid.value())}};
    facts.port.pkeys_size = std::min<std::size_t>(device.node_info.partition_capacity, facts.pkeys.size());
    for (std::size_t i = 0; i < std::min(port.pkeys.size(), facts.pkeys.size()); ++i)
        facts.pkeys[i] = port.pkeys[i].value();
    return facts;
}

// As libibumad has it, the default port is the first that is Active, or else the first with a link.
protocol::NodeFacts facts_of(const Device& device, std::optional<PortNum> preferred) {
    protocol::NodeFacts facts{.node_guid = device.node_info.node_guid.value(),
                              .system_guid = device.node_info.system_guid.value(),
                              .node_type = device.node_info.node_type};
    if (!device.is_switch()) {
        facts.first_port = 1;
        facts.last_port = std::min<std::size_t>(device.ports.size(), UMAD_CA_MAX_PORTS) - 1;
    }
    const auto merit = [&](std::uint32_t port) {
        const DevicePort& candidate = device.ports[PortNum{port}];
        return std::tuple(preferred == PortNum{port}, candidate.is_active(), candidate.info.link_is_up());
    };
    facts.default_port = facts.first_port;
    for (std::uint32_t port = facts.first_port; port <= facts.last_port; ++port) {
        facts.ports[port] = facts_of(device, PortNum{port});
        if (merit(port) > merit(facts.default_port)) facts.default_port = port;
    }
    return facts;
}

}  // namespace

Session::Session(Fabric& fabric, const Sessions& all, int number, FileDescriptor connection)
    : fabric_(fabric), all_(all), number_(number), connection_(std::move(connection)) {}

Session::~Session() {
    if (holds_is_sm_) fabric_.set_is_sm(at_, false);
}

bool Session::read() {
    std::array<char, 65536> chunk;
    const ssize_t got = ::recv(descriptor(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (got <= 0) return got < 0 && (errno == EAGAIN || errno == EINTR);
    input_.append(chunk.data(), got);

    while (input_.size() >= sizeof(protocol::Request)) {
        const auto request = from_text<protocol::Request>(input_);
        if (request.body_size > protocol::longest_body || output_.size() > protocol::longest_body) return false;
        if (input_.size() < sizeof(request) + request.body_size) break;
        std::string body;
        const int result = serve(request, std::string_view(input_).substr(sizeof(request), request.body_size), body);
        output_ += as_text(protocol::Reply{result, static_cast<std::uint32_t>(body.size())});
        output_ += body;
        input_.erase(0, sizeof(request) + request.body_size);
    }
    return true;
}

bool Session::write() {
    if (!has_output()) return true;
    const ssize_t sent =
        ::send(descriptor(), output_.data() + written_, output_.size() - written_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) return errno == EAGAIN || errno == EINTR;
    written_ += sent;
    if (written_ >= output_.size() / 2) output_.erase(0, std::exchange(written_, 0));
    return true;
}

std::string Session::describe() const {
    if (!at_) return "";
    ucred peer{};
    socklen_t size = sizeof(peer);
    ::getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return fmt::format("client {}: process {} at {}{}\n", number_, peer.pid, printable(fabric_.topology().name(at_)),
                       holds_is_sm_ ? ", holding IsSM" : "");
}

int Session::serve(const protocol::Request& request, std::string_view body, std::string& reply) {
    switch (request.operation) {
        case Operation::describe: {
            const Result<Target> target = find_client_node(fabric_.topology(), body);
            if (!target) return -ENOENT;
            reply = as_text(facts_of(fabric_[target->node], target->port));
            return 0;
        }
        case Operation::open: return take_port(request.number, body);
        case Operation::listen: {
            const auto opened = all_.find(static_cast<int>(request.number));
            if (opened == all_.end()) return -EBADF;
            opened->second->listener_ = number_;
            return 0;
        }
        case Operation::hold_is_sm: {
            if (const int result = take_port(request.number, body); result < 0) return result;
            holds_is_sm_ = fabric_.set_is_sm(at_, true);
            return holds_is_sm_ ? 0 : -EAGAIN;
        }
        case Operation::add_agent: return add_agent(body);
        case Operation::remove_agent:
            return request.number < agents_.size() && std::exchange(agents_[request.number], nullptr) ? 0 : -EINVAL;
        case Operation::send: return send(request.number, body);
    }
    return -ENOSYS;
}

int Session::take_port(std::uint32_t number, std::string_view node) {
    const Result<Target> target = find_client_node(fabric_.topology(), node);
    if (!target || holds_is_sm_) return -ENODEV;
    const Device& device = fabric_[target->node];
    if (number >= device.ports.size() || device.is_switch() != (number == 0)) return -EINVAL;
    at_ = {target->node, PortNum{number}};
    return number_;
}

int Session::add_agent(std::string_view body) {
    if (!at_ || body.size() != sizeof(protocol::AgentFacts)) return -EINVAL;
    auto* const slot = std::ranges::find_if(agents_, [](const auto& agent) { return !agent; });
    if (slot == agents_.end()) return -ENOMEM;
    const auto id = static_cast<std::uint32_t>(slot - agents_.begin());

    const auto facts = from_text<protocol::AgentFacts>(body);
    Registration registration{wire::MadClass{facts.mad_class}, facts.class_version, facts.rmpp_version != 0};
    for (unsigned method = 0; method < 128; ++method)
        if ((facts.methods[method / 64] >> (method % 64) & 1) != 0)
            registration.methods.push_back(static_cast<wire::Method>(method));
    *slot = fabric_.register_agent(at_, std::move(registration), [this, id](const Incoming& in) { deliver(id, in); });
    return *slot ? static_cast<int>(id) : -EINVAL;
}

int Session::send(std::uint32_t agent, std::string_view body) {
    if (agent >= agents_.size() || !agents_[agent] || body.size() < sizeof(ib_user_mad)) return -EINVAL;
    const auto header = from_text<ib_user_mad>(body);
    body.remove_prefix(sizeof(header));
    return -static_cast<int>(agents_[agent]->send(from_umad(header.addr),
                                                  {reinterpret_cast<const std::uint8_t*>(body.data()), body.size()},
                                                  {std::chrono::milliseconds(header.timeout_ms), header.retries}));
}

void Session::deliver(std::uint32_t agent, const Incoming& incoming) const {
    const auto listener = all_.find(listener_);
    if (listener == all_.end() || listener->second->output_.size() - listener->second->written_ > most_queued_bytes)
        return;
    ib_user_mad header{};
    header.agent_id = agent;
    header.status = incoming.timed_out ? ETIMEDOUT : 0;
    header.length = sizeof(header) + incoming.bytes.size();
    header.addr = to_umad(incoming.from);
    listener->second->output_.append(as_text(header))
        .append(reinterpret_cast<const char*>(incoming.bytes.data()), incoming.bytes.size());
}

}  // namespace weft::sim
