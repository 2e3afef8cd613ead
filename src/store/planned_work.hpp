// All that operators have taken out of service on purpose, and its records in the journal.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/drains.hpp"

namespace weft {

struct DisabledPort {
    GuidPort far;  // where its cable led; no node if it had no link
    OrderNote note;

    bool operator==(const DisabledPort&) const = default;
};

// A host or a switch that may be switched off, or swapped for another.
struct Maintenance {
    enum class Kind : std::uint8_t { host, leaf, spine };

    Kind kind = Kind::host;
    std::string name;                // printable
    std::vector<Guid> nodes;         // the switch or the host's adapters, and then those that have taken their places
    std::vector<GuidPort> far_ends;  // of its cables
    std::vector<std::string> hosts;  // the host itself, or those on the leaf, as far as Slurm can name them
    bool has_own_drain = false;      // a spine's drain began with it, and ends with it
    OrderNote note;

    bool operator==(const Maintenance&) const = default;
};

struct PlannedWork {
    Drains drains;
    std::map<GuidPort, DisabledPort> disabled_ports;  // all on switches
    std::map<std::string, Maintenance> maintenance;   // by "host gpu01" or "switch 0x0002c90300001234"

    bool operator==(const PlannedWork&) const = default;
};

namespace store {

PlannedWork read_planned_work(const Journal& journal);
// Writes only the topics that differ from `before`.
void write_planned_work(Journal& journal, const PlannedWork& work, const PlannedWork& before = {});

}  // namespace store
}  // namespace weft
