#include "transport/umad/umad_port.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "wire/port_info.hpp"
#include "wire/sa.hpp"

namespace weft {
namespace {

using wire::MadClass;
using wire::Method;

constexpr int receive_timeout_ms = 100;  // bounds how long stop() takes
// To wake two threads for each datagram costs more than to handle it. So when they come this many at a time, the
// receiver lets the next ones gather.
constexpr unsigned busy_batch = 6;
constexpr Duration gathering_time = 100us;
constexpr int unused_vendor_class = 0x0F;

constexpr const char* stop_the_other = "Leave that one running, stop it first, or choose another port with -g.";

std::string error_text(int number) { return std::generic_category().message(number); }

// libibumad returns one stock value for many kinds of failure, and leaves the true one in errno.
int true_error(int result) { return errno != 0 ? errno : -result; }

bool is_denial(int error) { return error == EACCES || error == EPERM; }

std::string remedy_for_device(int error, std::string_view device) {
    if (is_denial(error))
        return fmt::format(
            "Run as root, or as a user who may write /dev/infiniband/{}*. A container or a service "
            "must also be allowed that device.",
            device);
    if (error == EMFILE || error == ENFILE || error == ENOMEM) return "Check the limits on open files and memory.";
    return fmt::format("Load the ib_umad module, and check that /dev/infiniband/{}* exists here.", device);
}

std::vector<std::string> device_names() {
    std::vector<std::string> names;
    umad_device_node* const list = umad_init() == 0 ? umad_get_ca_device_list() : nullptr;
    for (const umad_device_node* node = list; node != nullptr; node = node->next) names.emplace_back(node->ca_name);
    umad_free_ca_device_list(list);
    std::ranges::sort(names);
    return names;
}

Address address_of(const ib_mad_addr_t& raw) {
    Address address{Lid{be16toh(raw.lid)}, be32toh(raw.qpn), Sl{raw.sl}, raw.path_bits, raw.pkey_index};
    if (raw.grh_present != 0) {
        address.global = GlobalRoute{.flow_label = be32toh(raw.flow_label),
                                     .gid_index = raw.gid_index,
                                     .hop_limit = raw.hop_limit,
                                     .traffic_class = raw.traffic_class};
        wire::read_field(address.global->gid, raw.gid, 0, 128);
    }
    return address;
}

// Filled in directly, since umad_set_grh() leaves out the GID index.
void write_address(const Address& address, ib_mad_addr_t& raw) {
    raw.lid = htobe16(address.lid.value());
    raw.qpn = htobe32(address.queue_pair);
    raw.qkey = htobe32(address.queue_pair == 0 ? 0 : wire::general_q_key);
    raw.sl = address.sl.value();
    raw.path_bits = address.path_bits;
    raw.pkey_index = address.pkey_index;
    if (!address.global) return;
    raw.grh_present = 1;
    raw.flow_label = htobe32(address.global->flow_label);
    raw.gid_index = address.global->gid_index;
    raw.hop_limit = address.global->hop_limit;
    raw.traffic_class = address.global->traffic_class;
    wire::write_field(address.global->gid, raw.gid, 0, 128);
}

}  // namespace

std::vector<HostPort> list_host_ports() {
    std::vector<HostPort> ports;
    for (const std::string& name : device_names()) {
        umad_ca_t device{};
        if (umad_get_ca(name.c_str(), &device) < 0) continue;
        for (const umad_port_t* port : device.ports) {
            if (port == nullptr) continue;
            const auto state = static_cast<wire::PortState>(port->state);
            const wire::Capabilities capabilities{be32toh(port->capmask)};
            ports.push_back({.device = device.ca_name,
                             .number = PortNum{port->portnum},
                             .guid = Guid{be64toh(port->port_guid)},
                             .infiniband = std::string_view(port->link_layer) != "Ethernet",
                             .takes_smps = !capabilities.has(wire::Capability::sm_disabled),
                             .link_up = state >= wire::PortState::init,
                             .has_manager = state == wire::PortState::active});
        }
        umad_release_ca(&device);
    }
    return ports;
}

UmadChannel::UmadChannel(const HostPort& port) : name_(port.name()) {
    agents_.fill(-1);
    errno = 0;
    handle_ = umad_open_port(port.device.c_str(), port.number.value());
    if (handle_ < 0) open_error_ = true_error(handle_);
}

UmadChannel::~UmadChannel() {
    stop();
    if (handle_ >= 0) umad_close_port(handle_);
}

Result<Done> UmadChannel::serve(MadClass mad_class, std::initializer_list<Method> methods) {
    if (handle_ < 0)
        return Diagnostic{"F1003", fmt::format("Cannot open {}: {}.", name_, error_text(open_error_)),
                          remedy_for_device(open_error_, "umad")};
    constexpr std::size_t word_bits = 8 * sizeof(long);
    long mask[16 / sizeof(long)]{};
    for (const Method method : methods) {
        const auto bit = static_cast<std::size_t>(method);
        mask[bit / word_bits] |= static_cast<long>(1UL << bit % word_bits);
    }
    const bool administration = mad_class == MadClass::administration;
    const int version = administration || mad_class == MadClass::congestion_control ? 2 : 1;
    errno = 0;
    const int agent = umad_register(handle_, static_cast<int>(mad_class), version, administration ? 1 : 0,
                                    methods.size() > 0 ? mask : nullptr);
    if (agent >= 0) {
        agents_[static_cast<std::size_t>(mad_class)] = agent;
        return Done{};
    }
    const int error = true_error(agent);
    lacks_queue_pair_ = error == EPROTONOSUPPORT;
    // EINVAL is the kernel's answer when another agent has claimed these methods.
    if (error == EINVAL && methods.size() > 0)
        return Diagnostic{"F1004",
                          fmt::format("Another subnet manager runs on {}: management class {:#04x} is taken.", name_,
                                      static_cast<int>(mad_class)),
                          stop_the_other};
    return Diagnostic{"F1007",
                      fmt::format("The kernel refuses management class {:#04x} on {}: {}.", static_cast<int>(mad_class),
                                  name_, error_text(error)),
                      is_denial(error) ? "A security policy, such as SELinux, must let weftd manage this port."
                                       : "Look in the kernel's log for the reason."};
}

void UmadChannel::start(const Transport::Receiver& receiver, OnFailure on_failure) {
    thread_ = std::jthread([this, &receiver, failed = std::move(on_failure)](const std::stop_token& stop) {
        if (const int error = receive(stop, receiver)) failed(error);
    });
}

bool UmadChannel::send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) const {
    alignas(ib_user_mad_t) std::array<std::uint8_t, sizeof(ib_user_mad_t) + wire::mad_size> single{};
    std::vector<std::uint8_t> several(mad.size() > wire::mad_size ? sizeof(ib_user_mad_t) + mad.size() : 0);
    void* buffer = several.empty() ? single.data() : several.data();
    write_address(to, *umad_get_mad_addr(buffer));
    std::memcpy(umad_get_mad(buffer), mad.data(), mad.size());
    return umad_send(handle_, agents_[mad[1]], buffer, static_cast<int>(mad.size()),
                     static_cast<int>(retry_policy.timeout.count()), static_cast<int>(retry_policy.retries)) == 0;
}

bool UmadChannel::has_lost_device() const {
    errno = 0;
    const int agent = umad_register(handle_, unused_vendor_class, 1, 0, nullptr);
    if (agent < 0) return errno == EPIPE || errno == ENODEV;
    umad_unregister(handle_, agent);
    return false;
}

int UmadChannel::receive(const std::stop_token& stop, const Transport::Receiver& receiver) const {
    std::vector<std::uint8_t> buffer(umad_size() + wire::mad_size);
    unsigned in_a_row = 0;
    while (!stop.stop_requested()) {
        const bool is_waiting = umad_poll(handle_, 0) == 0;
        if (!is_waiting && std::exchange(in_a_row, 0) >= busy_batch) std::this_thread::sleep_for(gathering_time);
        ++in_a_row;
        const std::size_t room = buffer.size() - umad_size();
        int length = static_cast<int>(room);
        const int result = umad_recv(handle_, buffer.data(), &length, is_waiting ? 0 : receive_timeout_ms);
        if (result >= 0) {
            const auto* mad = static_cast<const std::uint8_t*>(umad_get_mad(buffer.data()));
            receiver({address_of(*umad_get_mad_addr(buffer.data())),
                      {mad, std::min<std::size_t>(length, room)},
                      umad_status(buffer.data()) != 0});
        } else if (result == -ENOSPC && std::cmp_greater(length, room)) {
            // The message stays first in the queue until it is read whole.
            buffer.resize(umad_size() + length);
        } else if (result != -ETIMEDOUT && result != -EAGAIN && true_error(result) != EINTR) {
            return -result;
        }
    }
    return 0;
}

UmadPort::UmadPort(const HostPort& port, std::span<const HostPort> all) : port_(port) {
    channels_.emplace_back(port);
    const auto twin = std::ranges::find_if(
        all, [&](const HostPort& other) { return other.infiniband && !other.takes_smps && other.guid == port.guid; });
    if (twin != all.end()) channels_.emplace_back(*twin);
}

Result<Done> UmadPort::register_agents(PortUse use) {
    if (use == PortUse::client) return channels_.front().serve(MadClass::directed_route, {});
    for (const MadClass smp_class : {MadClass::directed_route, MadClass::lid_routed}) {
        auto served =
            channels_.front().serve(smp_class, {Method::get, Method::set, Method::trap, Method::trap_repress});
        if (!served) return served;
    }
    UmadChannel& general = channels_.back();
    auto served = general.serve(MadClass::administration, {Method::get, Method::set, Method::get_table,
                                                           Method::get_multi, Method::delete_record});
    if (served) served = general.serve(MadClass::performance, {});
    return served ? general.serve(MadClass::congestion_control, {}) : served;
}

void UmadPort::start(const Transport::Receiver& receiver, const UmadChannel::OnFailure& on_failure) {
    for (UmadChannel& channel : channels_) channel.start(receiver, on_failure);
}

void UmadPort::stop() {
    for (UmadChannel& channel : channels_) channel.stop();
}

Result<Done> UmadPort::set_is_sm(bool is_sm) {
    is_sm_ = {};
    if (!is_sm) return Done{};
    std::array<char, 256> path{};
    const int found = umad_get_issm_path(port_.device.c_str(), port_.number.value(), path.data(), path.size());
    if (found >= 0) is_sm_ = FileDescriptor(::open(path.data(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (is_sm_) return Done{};
    const int error = found < 0 ? -found : errno;
    return Diagnostic{"F1006",
                      fmt::format("Cannot set IsSM on {}: {}.", port_.name(),
                                  error == EAGAIN ? "another subnet manager holds it" : error_text(error)),
                      error == EAGAIN ? stop_the_other : remedy_for_device(error, "issm")};
}

bool UmadPort::send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) const {
    if (mad.size() < wire::mad_header_size) return false;
    const auto mad_class = static_cast<MadClass>(mad[1]);
    const bool is_smp = mad_class == MadClass::directed_route || mad_class == MadClass::lid_routed;
    return (is_smp ? channels_.front() : channels_.back()).send(to, mad, retry_policy);
}

bool UmadPort::has_lost_device() const { return std::ranges::any_of(channels_, &UmadChannel::has_lost_device); }

}  // namespace weft
