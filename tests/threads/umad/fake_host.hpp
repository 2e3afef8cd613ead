// A host's adapters as libibumad and the kernel show them, failures included. It takes the place of the library's
// functions in this program.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::test {

struct FakeAdapter {
    std::string name;
    std::uint64_t guid = 0;
    bool link_up = true;
    int open_error = 0, register_error = 0;
};

struct FakeHost {
    std::vector<FakeAdapter> adapters;
    unsigned resets = 0;      // a descriptor from before the last one is dead
    bool old_kernel = false;  // which does not tell readers so
    unsigned waiting = 0;     // datagrams to receive
    unsigned open_descriptors = 0, is_sm_openings = 0;
};

// For any thread.
void edit_host(const std::function<void(FakeHost&)>& edit);
FakeHost host_now();

}  // namespace weft::test
