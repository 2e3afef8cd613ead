// Whether a host is fit for jobs, from a Report. It takes as long as the host has rails, whatever the fabric's size.
#pragma once

#include "health/report.hpp"

namespace weft::health {

struct Rail {
    PortRef at;  // in the survey's whole topology
    CableState cable;
    std::optional<LinkRate> rate;
    std::optional<std::uint64_t> errors_per_hour;
};

struct HostHealth {
    std::string name;  // printable
    std::vector<Rail> rails;
    std::vector<const Finding*> findings;  // in the report
    std::size_t rails_up = 0, rails_expected = 0;
    std::optional<LinkRate> slowest;
    std::optional<std::uint64_t> errors_per_hour;
    // Planned work is no fault of the fabric, but a host whose rail it takes down still cannot run jobs.
    bool is_well = true;
    std::string summary;  // one line
};

// The report must have a survey.

// By its name, or the GUID of an adapter. Null if there is none, or all its rails have been retired.
const Host* find_host(const Report& report, std::string_view name);
std::vector<const Host*> all_hosts(const Report& report);
HostHealth health_of(const Report& report, const Host& host);

// The last hour's errors at that port, of the kinds that point to a bad cable. None unless it has been read.
std::optional<std::uint64_t> cable_errors(const perf::Report& counters, GuidPort end);

}  // namespace weft::health
