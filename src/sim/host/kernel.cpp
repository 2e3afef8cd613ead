#include "sim/host/kernel.hpp"

#include "sim/world.hpp"
#include "transport/smp/smp_pacing.hpp"
#include "wire/sa.hpp"

namespace weft::sim {
namespace {

using wire::MadClass;
using wire::Method;
using wire::sa_header_size;

// The RMPP header follows the MAD header.
constexpr std::size_t rmpp_version_at = 24, rmpp_type_at = 25, rmpp_flags_at = 26, rmpp_segment_at = 28,
                      rmpp_length_at = 32, rmpp_end = 36;
constexpr std::uint8_t rmpp_active = 1, rmpp_first = 2, rmpp_last = 4;
constexpr auto acknowledgement_timeout = 2000ms;

bool is_transfer(wire::Bytes mad) {
    return wire::decode<wire::MadHeader>(mad).mad_class == MadClass::administration &&
           (mad[rmpp_flags_at] & rmpp_active) != 0;
}

// The simulator carries an RMPP transfer whole. Give it the header that its first segment would have.
void stamp_transfer(std::vector<std::uint8_t>& mad) {
    constexpr std::size_t per_segment = wire::mad_size - sa_header_size;
    const std::size_t data = mad.size() - sa_header_size;
    const std::size_t segments = std::max<std::size_t>(1, (data + per_segment - 1) / per_segment);
    mad[rmpp_version_at] = mad[rmpp_type_at] = 1;
    mad[rmpp_flags_at] = rmpp_active | rmpp_first | (segments == 1 ? rmpp_last : 0);
    wire::write_bits(mad.data(), rmpp_segment_at * 8, 32, 1);
    wire::write_bits(mad.data(), rmpp_length_at * 8, 32, data + (segments * (sa_header_size - rmpp_end)));
}

bool expects_response(Method method) {
    return !wire::is_response(method) && method != Method::trap && method != Method::send;
}

std::optional<std::uint8_t> gid_index(const DevicePort& port, Guid guid) {
    if (guid == port.guid || guid == wire::well_known_sa_guid) return 0;
    const auto alias = std::ranges::find(port.aliases, guid);
    return guid && alias != port.aliases.end() ? std::optional<std::uint8_t>(alias - port.aliases.begin())
                                               : std::nullopt;
}

}  // namespace

std::optional<Kernel::AgentId> Kernel::add_agent(PortRef at, Registration registration, Transport::Receiver receiver) {
    for (const Method method : registration.methods)
        if (agent_for(at, registration.virtual_port, registration.mad_class, registration.class_version, method))
            return std::nullopt;
    clients_[++last_agent_] = std::make_shared<Client>(Client{at, std::move(registration), std::move(receiver)});
    agents_at_[at].push_back(last_agent_);
    return last_agent_;
}

void Kernel::remove_agent(AgentId id) {
    std::erase(agents_at_[clients_.at(id)->at], id);
    clients_.erase(id);
    flow_controls_.erase(id);
    absl::erase_if(pending_, [id](const auto& entry) { return entry.second.agent == id; });
}

std::optional<Kernel::AgentId> Kernel::agent_for(PortRef at, std::uint16_t virtual_port, MadClass mad_class,
                                                 std::uint8_t version, Method method) const {
    const auto agents = agents_at_.find(at);
    if (agents == agents_at_.end()) return std::nullopt;
    for (const AgentId id : agents->second) {
        const Registration& claim = clients_.at(id)->registration;
        if (claim.virtual_port == virtual_port && claim.mad_class == mad_class && claim.class_version == version &&
            std::ranges::count(claim.methods, method) != 0)
            return id;
    }
    return std::nullopt;
}

// Why Linux would fail the write with EINVAL. Empty if it would not.
std::string_view Kernel::objection(const Client& client, const Address& to, wire::Bytes mad) const {
    if (mad.size() < rmpp_end) return "it is shorter than its headers";
    const auto header = wire::decode<wire::MadHeader>(mad);
    if (is_smp(header.mad_class) != is_smp(client.registration.mad_class))
        return "its agent is on the other queue pair";
    if (client.registration.rmpp && is_transfer(mad))
        return mad.size() < sa_header_size ? "it is shorter than the SA header" : "";
    if (mad.size() > wire::mad_size) return "it is longer than one packet, and not an RMPP transfer";
    if (header.mad_class != MadClass::directed_route) return "";

    if (header.hop_count > wire::most_hops) return "its route has more than 63 hops";
    if (header.returning) return header.hop_pointer == header.hop_count + 1 ? "" : "its hop pointer was changed";
    if (header.hop_pointer != 0) return "its hop pointer is not 0";
    constexpr std::size_t first_hop_at = 129;
    const bool leaves_adapter = !world_[client.at.node].is_switch() && header.hop_count > 0 && to.lid == permissive_lid;
    if (leaves_adapter && (mad.size() <= first_hop_at || mad[first_hop_at] != client.at.port.value()))
        return "its route does not start with the port that was opened";
    return "";
}

// Why a MAD that Linux accepts could still not work. Empty if it could.
std::string_view Kernel::mistake(const Address& to, const Datagram& datagram, RetryPolicy retry_policy) const {
    const wire::MadHeader header = datagram.header();
    const bool waits = retry_policy.timeout.count() != 0;
    if (expects_response(header.method) && !waits) return "it has no timeout, so its response is discarded";
    if (wire::is_response(header.method) && waits && !is_transfer(datagram.bytes))
        return "a response that has a timeout is sent again, and comes back as failed";
    if (header.method == Method::get_table_response && !is_transfer(datagram.bytes) &&
        header.status == wire::Status::ok)
        return "a table must be an RMPP transfer";
    if (is_smp(header.mad_class) != (to.queue_pair == 0)) return "it is addressed to the wrong queue pair";
    if (header.mad_class != MadClass::directed_route) return to.lid == Lid{} ? "it is addressed to LID 0" : "";

    const auto smp = wire::decode<wire::Smp>(datagram.bytes);
    if (header.returning != wire::is_response(header.method)) return "its direction bit contradicts its method";
    if (!header.returning && to.lid == permissive_lid &&
        (smp.directed_source != permissive_lid || smp.directed_destination != permissive_lid))
        return "DrSLID and DrDLID must be permissive";
    return "";
}

Datagram Kernel::address(const Client& client, const Address& to, wire::Bytes mad) const {
    const PortRef from = client.at;
    const DevicePort& port = world_[from];
    const bool smp = is_smp(wire::decode<wire::MadHeader>(mad).mad_class);
    const bool aliased = to.global && to.global->gid_index != 0 && to.global->gid_index < port.aliases.size();
    Datagram datagram{.bytes = {mad.begin(), mad.end()},
                      .source = port.info.lid + (to.path_bits & ((1U << port.info.lmc) - 1)),
                      .destination = to.lid,
                      .source_qp = smp ? 0U : 1U,
                      .sl = to.sl,
                      .pkey = to.pkey_index < port.pkeys.size() ? port.pkeys[to.pkey_index] : Pkey{},
                      .global = to.global,
                      .source_gid = {port.info.subnet_prefix, aliased ? port.aliases[to.global->gid_index] : port.guid},
                      .sender = from,
                      .first_sent = world_.events.now(),
                      .destination_qp = to.queue_pair,
                      .sending_virtual_port = client.registration.virtual_port};
    const auto function = port.virtualization.ports.find(datagram.sending_virtual_port);
    if (function == port.virtualization.ports.end()) return datagram;
    const std::vector<Pkey>& pkeys = function->second.pkeys;
    datagram.source = port.lid_of(function->first);
    datagram.pkey = to.pkey_index < pkeys.size() ? pkeys[to.pkey_index] : Pkey{};
    datagram.source_gid.guid = function->second.info.guid;
    return datagram;
}

void Kernel::refuse(PortRef at, const wire::MadHeader& header, std::string_view what) {
    world_.refuse(fmt::format("{}, sending class {:#04x} method {:#04x} attribute {:#06x}: {}",
                              world_.topology.name(at), static_cast<int>(header.mad_class),
                              static_cast<int>(header.method), header.attribute.value(), what));
}

std::errc Kernel::send(AgentId id, const Address& to, wire::Bytes mad, RetryPolicy retry_policy) {
    const Client& client = *clients_.at(id);
    wire::MadHeader header =
        mad.size() < wire::mad_header_size ? wire::MadHeader{} : wire::decode<wire::MadHeader>(mad);
    if (const std::string_view why = objection(client, to, mad); !why.empty()) {
        refuse(client.at, header, why);
        return std::errc::invalid_argument;
    }

    Datagram datagram = address(client, to, mad);
    const bool transfer = client.registration.rmpp && is_transfer(mad);
    const bool response = wire::is_response(header.method);
    if (transfer)
        stamp_transfer(datagram.bytes);
    else
        datagram.bytes.resize(wire::mad_size);
    if (!response) header.transaction = std::uint64_t{id} << 32 | (header.transaction & UINT32_MAX);
    wire::encode(header, datagram.bytes);
    if (const std::string_view what = mistake(to, datagram, retry_policy); !what.empty())
        refuse(client.at, header, what);

    if (transfer && response) retry_policy.timeout = acknowledgement_timeout;
    if (retry_policy.timeout.count() != 0) {
        const Key key{client.at, header.mad_class, header.transaction, response ? to.lid : Lid{}};
        if (!pending_.try_emplace(key, PendingSend{id, ++last_serial_, to, std::move(datagram), retry_policy}).second) {
            // A second response to a retried request is no mistake: the requester gets the transfer that is already
            // under way.
            if (response) ++world_.statistics.excused;
            if (!response) refuse(client.at, header, "its transaction is already in flight");
            return std::errc::invalid_argument;
        }
        issue(key);
    } else {
        launch(std::move(datagram));
    }
    return {};
}

void Kernel::issue(const Key& key) {
    const PendingSend& pending = pending_.at(key);
    if (const wire::MadHeader header = pending.datagram.header(); is_smp(header.mad_class)) {
        SmpFlowControl& flow = flow_controls_[pending.agent];
        if (flow.outstanding == most_outstanding_smps) {
            flow.held_back.push_back(key);
            if (flow.held_back.size() == 1)
                refuse(pending.datagram.sender, header,
                       fmt::format("{} SMPs are outstanding, so the driver holds it back", most_outstanding_smps));
            return;
        }
        ++flow.outstanding;
    }
    await(key, pending.serial, pending.retry_policy.timeout);
    launch(pending.datagram);
}

void Kernel::release(const PendingSend& over) {
    if (!is_smp(over.datagram.header().mad_class)) return;
    SmpFlowControl& flow = flow_controls_[over.agent];
    --flow.outstanding;
    if (flow.held_back.empty()) return;
    const Key next = flow.held_back.front();
    flow.held_back.pop_front();
    if (pending_.contains(next)) issue(next);
}

void Kernel::launch(Datagram datagram) {
    if (const wire::MadHeader header = datagram.header(); is_smp(header.mad_class)) {
        Statistics& count = world_.statistics;
        ++count.smps;
        if (header.method == Method::set) {
            ++count.sets;
            count.lft_sets += header.attribute == wire::LftBlock::id ? 1 : 0;
            count.mft_sets += header.attribute == wire::MftBlock::id ? 1 : 0;
        }
    }
    const PortRef from = datagram.sender;
    transmit(world_, from, std::move(datagram));
}

void Kernel::await(const Key& key, std::uint64_t serial, Duration timeout) {
    world_.events.after(timeout, [this, key, serial] {
        const auto found = pending_.find(key);
        if (found == pending_.end() || found->second.serial != serial) return;
        if (PendingSend& pending = found->second; pending.retry_policy.retries > 0) {
            --pending.retry_policy.retries;
            await(key, serial, pending.retry_policy.timeout);
            return launch(pending.datagram);
        }
        const PendingSend failed = std::move(pending_.extract(found).mapped());
        release(failed);
        const auto client = clients_.at(failed.agent);
        client->receiver({.from = failed.to,
                          .bytes = wire::Bytes(failed.datagram.bytes).first(wire::mad_header_size),
                          .timed_out = true});
    });
}

void Kernel::receive(PortRef in, const Datagram& datagram) {
    const PortRef at = world_.end_port(in);
    if (datagram.bytes.size() < wire::mad_header_size) return;
    wire::MadHeader header = datagram.header();
    const Guid guid = datagram.global ? datagram.global->gid.guid : Guid{};
    const Virtualization& virtualization = world_[at].virtualization;
    const std::uint16_t virtual_port =
        is_smp(header.mad_class) ? 0 : virtualization.addressee(datagram.destination, guid);
    const bool has_that_gid = virtual_port == 0 ? gid_index(world_[at], guid).has_value()
                                                : virtualization.ports.at(virtual_port).info.guid == guid;
    if (datagram.global && !has_that_gid) return;
    if (wire::is_response(header.method)) return receive_response(at, virtual_port, datagram);
    if (const auto id = agent_for(at, virtual_port, header.mad_class, header.class_version, header.method))
        return hand_over(*id, datagram);
    if ((header.method != Method::get && header.method != Method::set) || datagram.forged) return;

    Datagram reply = datagram.reply(datagram.bytes);
    header.method = Method::get_response;
    header.status = wire::Status::unsupported_attribute;
    header.returning = header.mad_class == MadClass::directed_route;
    wire::encode(header, reply.bytes);
    transmit(world_, at, std::move(reply));
}

void Kernel::receive_response(PortRef at, std::uint16_t virtual_port, const Datagram& datagram) {
    const wire::MadHeader header = datagram.header();
    // The receiving kernel acknowledges an RMPP transfer, which ends the sender's retries.
    if (clients_.contains(header.transaction >> 32) && datagram.bytes.size() >= rmpp_end && is_transfer(datagram.bytes))
        pending_.erase(Key{datagram.sender, header.mad_class, header.transaction, datagram.destination});
    const auto found = pending_.find(Key{at, header.mad_class, header.transaction, Lid{}});
    if (found == pending_.end() || found->second.datagram.sending_virtual_port != virtual_port) return;
    if (found->second.to.global.has_value() != datagram.global.has_value())
        return refuse(datagram.sender ? datagram.sender : at, header,
                      "it must have a GRH if and only if its request had one");

    if (const auto [owner, index] = datagram.activated; index != 0) {
        auto& ports = world_[owner].virtualization.ports;
        if (const auto port = ports.find(index); port != ports.end())
            port->second.activation_known_at = world_.events.now();
    }
    if (datagram.describes)
        if (PortHistory& history = world_.history(datagram.describes); history.changes == datagram.described_changes) {
            history.read_at =
                history.reader == at ? std::min(history.read_at, world_.events.now()) : world_.events.now();
            history.reader = at;
        }
    const PendingSend answered = std::move(pending_.extract(found).mapped());
    release(answered);
    hand_over(answered.agent, datagram);
}

void Kernel::hand_over(AgentId id, const Datagram& datagram) {
    const auto client = clients_.at(id);
    const DevicePort& port = world_[client->at];
    Address from{
        .lid = datagram.source, .queue_pair = datagram.source_qp, .sl = datagram.sl, .global = datagram.global};
    if (datagram.source_qp != 0) {
        from.path_bits = datagram.destination.value() & ((1U << port.info.lmc) - 1);
        from.pkey_index = port.pkey_index(datagram.pkey, client->registration.virtual_port).value_or(0);
    }
    if (from.global) {
        from.global->gid_index = gid_index(port, datagram.global->gid.guid).value_or(0);
        from.global->gid = datagram.source_gid;
    }
    // Without RMPP, an agent sees the first segment only.
    const std::size_t most = client->registration.rmpp ? datagram.bytes.size() : wire::mad_size;
    client->receiver({.from = from, .bytes = wire::Bytes(datagram.bytes).first(std::min(most, datagram.bytes.size()))});
}

}  // namespace weft::sim
