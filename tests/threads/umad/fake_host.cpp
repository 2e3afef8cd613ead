#include "threads/umad/fake_host.hpp"

#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

namespace weft::test {
namespace {

struct Descriptor {
    FakeAdapter adapter;
    unsigned resets = 0;
};

// A C interface leaves nowhere else to keep it.
struct Library {
    std::mutex mutex;
    FakeHost host;
    std::vector<Descriptor> descriptors;
} library;

FakeAdapter adapter_named(std::string_view name) {
    const FakeHost host = host_now();
    const auto found = std::ranges::find(host.adapters, name, &FakeAdapter::name);
    return found == host.adapters.end() ? FakeAdapter{.open_error = ENODEV} : *found;
}

bool is_dead(int descriptor) { return library.descriptors.at(descriptor).resets != library.host.resets; }

// As the real library does, it returns a stock value and leaves the cause in errno.
int fail(int cause, int stock) {
    errno = cause;
    return -stock;
}

}  // namespace

void edit_host(const std::function<void(FakeHost&)>& edit) {
    const std::scoped_lock lock(library.mutex);
    edit(library.host);
}

FakeHost host_now() {
    const std::scoped_lock lock(library.mutex);
    return library.host;
}

extern "C" {

int umad_init() { return 0; }

umad_device_node* umad_get_ca_device_list() {
    umad_device_node* list = nullptr;
    for (const FakeAdapter& adapter : host_now().adapters)
        list = new umad_device_node{list, ::strdup(adapter.name.c_str())};
    return list;
}

void umad_free_ca_device_list(umad_device_node* head) {
    while (head != nullptr) {
        std::free(const_cast<char*>(head->ca_name));
        delete std::exchange(head, head->next);
    }
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca) {
    const FakeAdapter adapter = adapter_named(ca_name);
    if (adapter.name.empty()) return -ENODEV;
    std::snprintf(ca->ca_name, sizeof ca->ca_name, "%s", ca_name);
    ca->ports[1] =
        new umad_port_t{.portnum = 1, .state = adapter.link_up ? 2U : 1U, .port_guid = htobe64(adapter.guid)};
    return 0;
}

int umad_release_ca(umad_ca_t* ca) {
    delete ca->ports[1];
    return 0;
}

int umad_open_port(const char* ca_name, int) {
    const FakeAdapter adapter = adapter_named(ca_name);
    if (adapter.open_error != 0) return fail(adapter.open_error, EIO);
    const std::scoped_lock lock(library.mutex);
    ++library.host.open_descriptors;
    library.descriptors.push_back({adapter, library.host.resets});
    return static_cast<int>(library.descriptors.size() - 1);
}

int umad_close_port(int) {
    edit_host([](FakeHost& host) { --host.open_descriptors; });
    return 0;
}

int umad_get_issm_path(const char*, int, char path[], int max) {
    edit_host([](FakeHost& host) { ++host.is_sm_openings; });
    std::snprintf(path, max, "/dev/null");
    return 0;
}

int umad_register(int portid, int, int, std::uint8_t, long[16 / sizeof(long)]) {
    const std::scoped_lock lock(library.mutex);
    const int error = is_dead(portid) ? EPIPE : library.descriptors.at(portid).adapter.register_error;
    return error != 0 ? fail(error, EPERM) : 0;
}

int umad_unregister(int, int) { return 0; }

int umad_send(int portid, int, void*, int, int, int) {
    const std::scoped_lock lock(library.mutex);
    return is_dead(portid) ? fail(EINVAL, EIO) : 0;
}

int umad_poll(int, int) { return -ETIMEDOUT; }

int umad_recv(int portid, void*, int*, int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::scoped_lock lock(library.mutex);
    if (is_dead(portid) && !library.host.old_kernel) return fail(EIO, EIO);
    if (is_dead(portid) || library.host.waiting == 0) return fail(ETIMEDOUT, ETIMEDOUT);
    --library.host.waiting;
    return 0;
}

}  // extern "C"

}  // namespace weft::test
