// P_Key tables as short text.
#pragma once

#include <ranges>

#include "sm/steps/managed.hpp"

namespace weft::test {

inline std::string shown(std::vector<Pkey> table) {
    while (!table.empty() && !table.back().is_valid()) table.pop_back();
    return fmt::format("{:x}", fmt::join(table | std::views::transform(&Pkey::value), " "));
}

inline std::vector<Pkey> keys(std::initializer_list<int> values) { return {values.begin(), values.end()}; }

inline std::string table_of(Managed& site, std::size_t host) { return shown(site.fabric[site.host(host)].pkeys); }

inline std::string table_in_front_of(Managed& site, std::size_t host) {
    return shown(site.fabric[site.fabric[site.host(host)].cable].pkeys);
}

inline std::vector<Pkey>& stored_keys(Managed& site, PortRef port) {
    return site.fabric.edit(port.node).ports[port.port].pkeys;
}

}  // namespace weft::test
