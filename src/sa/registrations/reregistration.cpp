#include "sa/registrations/reregistration.hpp"

namespace weft::sa {

void Reregistration::follow(const Snapshot* before, const Snapshot& now) {
    if (before != nullptr && before->term != now.term) before = nullptr;
    if (before == nullptr) cancel();
    const Topology& topology = *now.topology;
    for (const EndPortId id : topology.end_ports()) {
        const PortRef at = topology[id].at;
        const bool was_known = before != nullptr && before->records.has(at.node);
        if (was_known && before->records[at.node].shares_with(now.records[at.node])) continue;
        const Instant asked = now[at].asked_to_reregister;
        if (asked != (was_known ? (*before)[at].asked_to_reregister : Instant::min()))
            asked_.emplace(asked, topology[id].guid);
    }
    if (!asked_.empty()) timer_.start_no_later_than(asked_.begin()->first + grace_time);
}

void Reregistration::cancel() {
    asked_.clear();
    timer_.cancel();
}

void Reregistration::end_due() {
    while (!asked_.empty() && asked_.begin()->first + grace_time <= loop_.now()) {
        const auto [asked, port] = asked_.extract(asked_.begin()).value();
        expire_(port, asked);
    }
    if (!asked_.empty()) timer_.start_at(asked_.begin()->first + grace_time);
}

}  // namespace weft::sa
