// A job's start and its end come from two processes, over two connections. If the job is cancelled at once, or the
// manager stands still for a while, the end may arrive first, and the start would then leave a job that nobody ends.
// So each may say when it was issued, and one that a later order has overtaken is dropped.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "base/time.hpp"

namespace weft::jobs {

// For one thread at a time. The times of issue are only compared with each other, so any clock will do.
class OrderTimes {
public:
    enum class Kind : std::uint8_t { start, end };

    // A prolog and an epilog that are launched together may read the clock in either order. So an end also beats a
    // start that seems this much later. Slurm waits far longer before it runs a requeued job again.
    static constexpr std::chrono::milliseconds lead_of_an_end = 1s;
    // An order is remembered for at least this long after it arrived, and at most twice as long.
    static constexpr Duration memory = 1min;

    // Whether the order is to be carried out.
    bool admit(const std::string& id, Kind kind, std::chrono::milliseconds issued, Instant now);

private:
    absl::flat_hash_map<std::string, std::chrono::milliseconds> recent_, older_;
    Instant recent_since_;
};

}  // namespace weft::jobs
