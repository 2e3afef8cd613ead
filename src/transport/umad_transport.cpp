#include "transport/umad_transport.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "base/file_descriptor.hpp"
#include "transport/port_choice.hpp"
#include "wire/port_info.hpp"
#include "wire/sa.hpp"

namespace weft {
namespace {

using wire::MadClass;
using wire::Method;

constexpr int receive_timeout_ms = 100;  // bounds how long stop() takes
// To wake two threads for each datagram costs more than to handle it. So when they come this many at a time, the
// receiver lets the next ones gather.
constexpr unsigned crowd = 6;
constexpr Duration gathering_time = 100us;

std::string error_text(int number) { return std::generic_category().message(number); }

std::vector<HostPort> list_host_ports() {
    std::vector<HostPort> ports;
    char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
    const int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
    for (int index = 0; index < count; ++index) {
        umad_ca_t device{};
        if (umad_get_ca(names[index], &device) < 0) continue;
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

// One umad descriptor, its agents, and the thread that does nothing but receive from it.
class Channel {
public:
    explicit Channel(const HostPort& port)
        : handle_(umad_open_port(port.device.c_str(), port.number.value())), name_(port.name()) {
        agents_.fill(-1);
    }
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() {
        stop();
        if (handle_ >= 0) umad_close_port(handle_);
    }

    // With no methods, it receives only responses.
    Result<Done> serve(MadClass mad_class, std::initializer_list<Method> methods) {
        if (handle_ < 0)
            return Diagnostic{"F1003", fmt::format("Cannot open {}: {}.", name_, error_text(-handle_)),
                              "Load the ib_umad module, and run as a user who may write /dev/infiniband/umad*."};
        constexpr std::size_t word_bits = 8 * sizeof(long);
        long mask[16 / sizeof(long)]{};
        for (const Method method : methods) {
            const auto bit = static_cast<std::size_t>(method);
            mask[bit / word_bits] |= static_cast<long>(1UL << bit % word_bits);
        }
        const bool administration = mad_class == MadClass::administration;
        const int agent = umad_register(handle_, static_cast<int>(mad_class), administration ? 2 : 1,
                                        administration ? 1 : 0, methods.size() > 0 ? mask : nullptr);
        if (agent < 0)
            return Diagnostic{"F1004",
                              fmt::format("Cannot serve management class {:#04x} on {}: {}.",
                                          static_cast<int>(mad_class), name_, error_text(-agent)),
                              "Another subnet manager is probably running on this port. Stop it, or choose another "
                              "port with -g."};
        agents_[static_cast<std::size_t>(mad_class)] = agent;
        return Done{};
    }

    void start(const Transport::Receiver& receiver, const Log& log) {
        thread_ = std::jthread([this, &receiver, &log](const std::stop_token& stop) { receive(stop, receiver, log); });
    }

    void stop() { thread_ = {}; }

    [[nodiscard]] bool send(const Address& to, wire::Bytes mad, Patience patience) const {
        alignas(ib_user_mad_t) std::array<std::uint8_t, sizeof(ib_user_mad_t) + wire::mad_size> single{};
        std::vector<std::uint8_t> several(mad.size() > wire::mad_size ? sizeof(ib_user_mad_t) + mad.size() : 0);
        void* buffer = several.empty() ? single.data() : several.data();
        write_address(to, *umad_get_mad_addr(buffer));
        std::memcpy(umad_get_mad(buffer), mad.data(), mad.size());
        return umad_send(handle_, agents_[mad[1]], buffer, static_cast<int>(mad.size()),
                         static_cast<int>(patience.timeout.count()), static_cast<int>(patience.retries)) == 0;
    }

private:
    void receive(const std::stop_token& stop, const Transport::Receiver& receiver, const Log& log) const {
        std::vector<std::uint8_t> buffer(umad_size() + wire::mad_size);
        bool failing = false;
        unsigned in_a_row = 0;
        while (!stop.stop_requested()) {
            const bool is_waiting = umad_poll(handle_, 0) == 0;
            if (!is_waiting && std::exchange(in_a_row, 0) >= crowd) std::this_thread::sleep_for(gathering_time);
            ++in_a_row;
            const std::size_t room = buffer.size() - umad_size();
            int length = static_cast<int>(room);
            const int result = umad_recv(handle_, buffer.data(), &length, is_waiting ? 0 : receive_timeout_ms);
            if (result >= 0) {
                failing = false;
                const auto* mad = static_cast<const std::uint8_t*>(umad_get_mad(buffer.data()));
                receiver({address_of(*umad_get_mad_addr(buffer.data())),
                          {mad, std::min<std::size_t>(length, room)},
                          umad_status(buffer.data()) != 0});
            } else if (result == -ENOSPC && std::cmp_greater(length, room)) {
                // The message stays first in the queue until it is read whole.
                buffer.resize(umad_size() + length);
            } else if (result != -ETIMEDOUT && result != -EAGAIN && result != -EINTR) {
                if (!std::exchange(failing, true))
                    log.report({"E1005", fmt::format("Cannot receive on {}: {}.", name_, error_text(-result)),
                                "If the adapter was reset or its driver reloaded, restart weftd."});
                std::this_thread::sleep_for(std::chrono::milliseconds(receive_timeout_ms));
            }
        }
    }

    int handle_;
    std::string name_;
    std::array<int, 256> agents_{};  // by class
    std::jthread thread_;
};

class UmadTransport final : public Transport {
public:
    // XDR adapters take SMPs on one device and all other MADs on another.
    UmadTransport(const HostPort& smp_port, const HostPort* general_port, const Log& log)
        : port_(smp_port), local_{smp_port.name(), smp_port.guid, smp_port.number}, log_(log), smps_(smp_port) {
        if (general_port != nullptr) general_.emplace(*general_port);
    }

    Result<Done> register_as_client() { return smps_.serve(MadClass::directed_route, {}); }

    Result<Done> register_as_manager() {
        for (const MadClass smp_class : {MadClass::directed_route, MadClass::lid_routed}) {
            auto served = smps_.serve(smp_class, {Method::get, Method::set, Method::trap, Method::trap_repress});
            if (!served) return served;
        }
        auto served = general().serve(MadClass::administration, {Method::get, Method::set, Method::get_table,
                                                                 Method::get_multi, Method::delete_record});
        return served ? general().serve(MadClass::performance, {}) : served;
    }

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }

    void start(Receiver receiver) override {
        receiver_ = std::move(receiver);
        smps_.start(receiver_, log_);
        if (general_) general_->start(receiver_, log_);
    }

    void stop() override {
        smps_.stop();
        general().stop();
    }

    Result<Done> set_is_sm(bool is_sm) override {
        is_sm_ = {};
        if (!is_sm) return Done{};
        std::array<char, 256> path{};
        const int found = umad_get_issm_path(port_.device.c_str(), port_.number.value(), path.data(), path.size());
        if (found >= 0) is_sm_ = FileDescriptor(::open(path.data(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        if (is_sm_) return Done{};
        return Diagnostic{
            "F1006",
            fmt::format("Cannot announce a manager on {}: {}.", local_.name, error_text(found < 0 ? -found : errno)),
            "Stop the manager that already runs on this port, or check the permissions of "
            "/dev/infiniband/issm*."};
    }

    bool send(const Address& to, wire::Bytes mad, Patience patience) override {
        if (mad.size() < wire::mad_header_size) return false;
        const auto mad_class = static_cast<MadClass>(mad[1]);
        const bool is_smp = mad_class == MadClass::directed_route || mad_class == MadClass::lid_routed;
        return (is_smp ? smps_ : general()).send(to, mad, patience);
    }

private:
    Channel& general() { return general_ ? *general_ : smps_; }

    HostPort port_;
    LocalPort local_;
    const Log& log_;
    Receiver receiver_;
    Channel smps_;
    std::optional<Channel> general_;
    FileDescriptor is_sm_;
};

Result<std::unique_ptr<Transport>> open_port(Guid port, const Log& log, Result<Done> (UmadTransport::*enrol)()) {
    const std::vector<HostPort> ports = umad_init() == 0 ? list_host_ports() : std::vector<HostPort>{};
    const auto choice = choose_port(ports, port);
    if (!choice) return choice.error();
    for (const std::string& note : choice->notes) log.info("{}", note);

    const auto twin = std::ranges::find_if(ports, [&](const HostPort& other) {
        return other.infiniband && !other.takes_smps && other.guid == choice->port.guid;
    });
    auto transport = std::make_unique<UmadTransport>(choice->port, twin == ports.end() ? nullptr : &*twin, log);
    if (const auto registered = (*transport.*enrol)(); !registered) return registered.error();
    return std::unique_ptr<Transport>(std::move(transport));
}

}  // namespace

Result<std::unique_ptr<Transport>> open_umad_transport(Guid port, const Log& log) {
    return open_port(port, log, &UmadTransport::register_as_manager);
}

Result<std::unique_ptr<Transport>> open_umad_client(Guid port, const Log& log) {
    return open_port(port, log, &UmadTransport::register_as_client);
}

}  // namespace weft
