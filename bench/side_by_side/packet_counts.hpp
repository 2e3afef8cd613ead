// What a manager has given umad_send. It lies in a file that both the manager's process and the benchmark map.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace weft::bench {

inline constexpr const char* counts_variable = "WEFT_PACKET_COUNTS";

// Times are those of nanoseconds_now().
struct PacketCounts {
    using Count = std::atomic<std::int64_t>;

    Count smps, last_smp, longest_pause;
    Count cabled_smps;  // without those for the local port, which an idle manager may poll each second
    Count sets, last_set;
    Count unicast_writes, multicast_writes;
    Count counter_queries, first_counter_query, last_counter_query;

    // Null if the file cannot be mapped.
    static PacketCounts* map(const char* path) {
        const int file = ::open(path, O_RDWR | O_CLOEXEC);
        void* memory = ::mmap(nullptr, sizeof(PacketCounts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (file >= 0) ::close(file);
        return memory == MAP_FAILED ? nullptr : static_cast<PacketCounts*>(memory);
    }
};

inline std::int64_t nanoseconds_now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace weft::bench
