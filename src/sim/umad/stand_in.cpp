// Preloaded in front of libibumad, this turns its calls into requests to `weft sim serve`. The functions that only
// fill in a buffer's address are left to the real library.
#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "sim/served/protocol.hpp"

namespace {

using namespace weft;
using namespace weft::sim::protocol;

constexpr const char* device_name = "sim0";
constexpr std::string_view is_sm_prefix = "/dev/infiniband/issm-weft-sim-";
constexpr int packet_size = 256;

struct OpenPort {
    FileDescriptor requests, deliveries;
    std::mutex calling, receiving;
};

// libibumad's C interface forces the open ports to be global. They are never destroyed, since other threads may still
// be receiving during exit().
struct OpenPorts {
    std::mutex mutex;
    std::map<int, std::shared_ptr<OpenPort>> by_id;
};
OpenPorts& open_ports() {
    static auto* const ports = new OpenPorts;
    return *ports;
}

std::shared_ptr<OpenPort> find_port(int id) {
    const std::scoped_lock lock(open_ports().mutex);
    const auto found = open_ports().by_id.find(id);
    return found == open_ports().by_id.end() ? nullptr : found->second;
}

int fail(int error) {
    errno = error;
    return -error;
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

FileDescriptor connect_to_server() { return connect_to(variable(socket_variable)); }

int call_on(int id, Operation operation, std::uint32_t number, const void* body = nullptr, std::size_t size = 0) {
    const auto port = find_port(id);
    if (!port) return fail(EINVAL);
    const std::scoped_lock lock(port->calling);
    const int result = call(port->requests.get(), operation, number, {static_cast<const char*>(body), size});
    return result < 0 ? fail(-result) : result;
}

std::optional<NodeFacts> describe(const char* name) {
    NodeFacts facts{};
    if (name != nullptr && std::strcmp(name, device_name) != 0) return std::nullopt;
    if (call(connect_to_server().get(), Operation::describe, 0, variable(node_variable), &facts) < 0)
        return std::nullopt;
    return facts;
}

std::optional<PortFacts> describe(const char* name, int number) {
    const auto node = describe(name);
    if (!node) return std::nullopt;
    const std::uint32_t chosen = number == UMAD_ANY_PORT ? node->default_port : number;
    if (chosen < node->first_port || chosen > node->last_port) return std::nullopt;
    return node->ports[chosen];
}

void fill(umad_port_t& port, const PortFacts& facts) {
    port = facts.port;
    std::snprintf(port.ca_name, sizeof(port.ca_name), "%s", device_name);
    std::snprintf(port.link_layer, sizeof(port.link_layer), "InfiniBand");
    port.pkeys = static_cast<std::uint16_t*>(std::malloc(sizeof(facts.pkeys)));
    std::ranges::copy(facts.pkeys, port.pkeys);
}

int add_agent(int id, AgentFacts facts, const long* methods) {
    if (methods != nullptr) std::memcpy(facts.methods.data(), methods, sizeof(facts.methods));
    const int agent = call_on(id, Operation::add_agent, 0, &facts, sizeof(facts));
    return agent < 0 ? -EPERM : agent;
}

int wait_for(int descriptor, int timeout_ms) {
    pollfd watched{.fd = descriptor, .events = POLLIN};
    const int ready = ::poll(&watched, 1, timeout_ms);
    if (ready == 0) return fail(ETIMEDOUT);
    return ready < 0 ? -EIO : 0;
}

// Stands in for opening the issm device. Like the real one, it blocks while another process holds it.
int hold_is_sm(const char* path, int flags) {
    const auto port = static_cast<std::uint32_t>(std::strtoul(path + is_sm_prefix.size(), nullptr, 10));
    const FileDescriptor connection = connect_to_server();
    for (;; ::poll(nullptr, 0, 50)) {
        const int result = call(connection.get(), Operation::hold_is_sm, port, variable(node_variable));
        if (result >= 0) return ::fcntl(connection.get(), (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
        if (result != -EAGAIN || (flags & O_NONBLOCK) != 0) return fail(-result), -1;
    }
}

int open_file(const char* path, int flags, mode_t mode) {
    return std::string_view(path).starts_with(is_sm_prefix) ? hold_is_sm(path, flags)
                                                            : ::openat(AT_FDCWD, path, flags, mode);
}

}  // namespace

extern "C" {

int umad_init() { return 0; }
int umad_done() { return 0; }

// The real versions of these four assume an older, shorter header until the real umad_open_port() has run, which it
// never does here.
std::size_t umad_size() { return sizeof(ib_user_mad); }
void* umad_get_mad(void* umad) { return static_cast<char*>(umad) + sizeof(ib_user_mad); }
int umad_get_pkey(void* umad) { return static_cast<ib_user_mad*>(umad)->addr.pkey_index; }
int umad_set_pkey(void* umad, int pkey_index) {
    static_cast<ib_user_mad*>(umad)->addr.pkey_index = pkey_index;
    return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max) {
    if (max < 1 || !describe(nullptr)) return 0;
    std::snprintf(cas[0], UMAD_CA_NAME_LEN, "%s", device_name);
    return 1;
}

// The caller frees the list through the real library, so it must come from malloc.
umad_device_node* umad_get_ca_device_list() {
    if (!describe(nullptr)) return nullptr;
    auto* node = static_cast<umad_device_node*>(std::calloc(1, sizeof(umad_device_node)));
    node->ca_name = device_name;
    return node;
}

int umad_get_ca_portguids(const char* ca_name, __be64* portguids, int max) {
    const auto node = describe(ca_name);
    if (!node) return fail(ENODEV);
    const int count = static_cast<int>(node->last_port) + 1;
    if (portguids != nullptr && count > max) return fail(ENOMEM);
    for (int port = 0; portguids != nullptr && port < count; ++port) portguids[port] = node->ports[port].port.port_guid;
    return count;
}

int umad_get_port(const char* ca_name, int portnum, umad_port_t* port) {
    const auto facts = describe(ca_name, portnum);
    if (!facts) return fail(ENODEV);
    fill(*port, *facts);
    return 0;
}

int umad_release_port(umad_port_t* port) {
    std::free(std::exchange(port->pkeys, nullptr));
    return 0;
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca) {
    const auto node = describe(ca_name);
    if (!node) return fail(ENODEV);
    *ca = {.node_type = node->node_type,
           .numports = static_cast<int>(node->last_port),
           .fw_ver = "1.0.0",
           .ca_type = "Weft simulator",
           .hw_ver = "0",
           .node_guid = htobe64(node->node_guid),
           .system_guid = htobe64(node->system_guid)};
    std::snprintf(ca->ca_name, sizeof(ca->ca_name), "%s", device_name);
    for (std::uint32_t port = node->first_port; port <= node->last_port; ++port) {
        ca->ports[port] = new umad_port_t;
        fill(*ca->ports[port], node->ports[port]);
    }
    return 0;
}

int umad_release_ca(umad_ca_t* ca) {
    for (umad_port_t*& port : ca->ports) {
        if (port != nullptr) umad_release_port(port);
        delete std::exchange(port, nullptr);
    }
    return 0;
}

int umad_get_issm_path(const char* ca_name, int portnum, char path[], int max) {
    const auto facts = describe(ca_name, portnum);
    if (!facts) return fail(ENODEV);
    std::snprintf(path, max, "%s%d", std::string(is_sm_prefix).c_str(), facts->port.portnum);
    return 0;
}

int umad_open_port(const char* ca_name, int portnum) {
    const auto facts = describe(ca_name, portnum);
    if (!facts) return fail(ENODEV);
    auto port = std::make_shared<OpenPort>();
    port->requests = connect_to_server();
    port->deliveries = connect_to_server();
    const int handle = call(port->requests.get(), Operation::open, facts->port.portnum, variable(node_variable));
    if (handle < 0 || call(port->deliveries.get(), Operation::listen, handle) < 0) return fail(EIO);
    const std::scoped_lock lock(open_ports().mutex);
    open_ports().by_id[port->deliveries.get()] = port;
    return port->deliveries.get();
}

int umad_close_port(int portid) {
    const std::scoped_lock lock(open_ports().mutex);
    return open_ports().by_id.erase(portid) == 1 ? 0 : fail(EINVAL);
}

int umad_get_fd(int portid) { return portid; }

int umad_register(int portid, int mgmt_class, int mgmt_version, std::uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) {
    return add_agent(portid,
                     {static_cast<std::uint8_t>(mgmt_class), static_cast<std::uint8_t>(mgmt_version), rmpp_version},
                     method_mask);
}

int umad_register_oui(int portid, int mgmt_class, std::uint8_t rmpp_version, std::uint8_t[3],
                      long method_mask[16 / sizeof(long)]) {
    return umad_register(portid, mgmt_class, 1, rmpp_version, method_mask);
}

// Unlike the other functions, this one returns a positive errno.
int umad_register2(int port_fd, umad_reg_attr* attr, std::uint32_t* agent_id) {
    if (attr->flags != 0) return std::exchange(attr->flags, 0), EINVAL;
    const AgentFacts facts{
        attr->mgmt_class, attr->mgmt_class_version, attr->rmpp_version, {attr->method_mask[0], attr->method_mask[1]}};
    const int agent = add_agent(port_fd, facts, nullptr);
    if (agent < 0) return errno;
    *agent_id = agent;
    return 0;
}

int umad_unregister(int portid, int agentid) { return call_on(portid, Operation::remove_agent, agentid); }

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
    auto* header = static_cast<ib_user_mad*>(umad);
    header->agent_id = agentid;
    header->timeout_ms = timeout_ms;
    header->retries = retries;
    return call_on(portid, Operation::send, agentid, umad, sizeof(ib_user_mad) + std::max(length, 0)) < 0 ? -EIO : 0;
}

int umad_poll(int portid, int timeout_ms) { return wait_for(portid, timeout_ms); }

int umad_recv(int portid, void* umad, int* length, int timeout_ms) {
    const auto port = find_port(portid);
    if (!port || umad == nullptr || length == nullptr) return fail(EINVAL);
    if (const int waited = wait_for(portid, timeout_ms); waited < 0)
        return timeout_ms == 0 && waited == -ETIMEDOUT ? fail(EWOULDBLOCK) : waited;

    const std::scoped_lock lock(port->receiving);
    if (wait_for(portid, 0) < 0) return fail(EWOULDBLOCK);  // another thread took it
    auto* header = static_cast<ib_user_mad*>(umad);
    if (!receive_all(portid, header, sizeof(*header), MSG_PEEK)) {
        // The simulator is gone. Pause before failing, since callers retry at once and would spin.
        ::poll(nullptr, 0, 100);
        return fail(EIO);
    }
    const int size = static_cast<int>(header->length - sizeof(*header));
    if (*length < std::min(size, packet_size)) return fail(EINVAL);
    if (std::exchange(*length, size) < size) {
        // The message stays queued, and its first segment is shown.
        receive_all(portid, header, sizeof(*header) + packet_size, MSG_PEEK);
        return fail(ENOSPC);
    }
    return receive_all(portid, header, sizeof(*header) + size) ? static_cast<int>(header->agent_id) : fail(EIO);
}

// Programs open the IsSM device by its path, under one of these four names.
int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_file(path, flags, mode);
}
[[gnu::alias("open")]] int open64(const char* path, int flags, ...);
int __open_2(const char* path, int flags) { return open_file(path, flags, 0); }
[[gnu::alias("__open_2")]] int __open64_2(const char* path, int flags);

}  // extern "C"
