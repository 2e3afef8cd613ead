#include "jobs/order_times.hpp"

#include <utility>

namespace weft::jobs {

bool OrderTimes::admit(const std::string& id, Kind kind, std::chrono::milliseconds issued, Instant now) {
    if (const auto periods = (now - recent_since_) / memory; periods > 0) {
        older_ = std::exchange(recent_, {});
        if (periods > 1) older_.clear();
        recent_since_ += periods * memory;
    }
    if (kind == Kind::end) issued += lead_of_an_end;
    for (const auto* known : {&recent_, &older_})
        if (const auto latest = known->find(id); latest != known->end() && latest->second > issued) return false;
    recent_[id] = issued;
    return true;
}

}  // namespace weft::jobs
