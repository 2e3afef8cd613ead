// Slurm's host lists, such as "gpu[01-18],login1", which is how operators and the scheduler name many hosts at once.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace weft {

// More than a subnet has LIDs for.
inline constexpr std::size_t most_listed_hosts = 65'536;

// The names in their order, repeats included. A range has as many digits as its first number, so "n[08-10]" is n08,
// n09 and n10. In a name with several brackets, the last counts fastest.
Result<std::vector<std::string>> expand_host_list(std::string_view list, std::string_view separators = ", \t\r\n");

// A list that scontrol accepts, in order and with each name once. The names must pass suits_slurm().
std::string compress_host_list(std::vector<std::string> names);
// A list that keeps their order and their repeats. A name that does not suit Slurm stands by itself.
std::string compress_in_order(const std::vector<std::string>& names);

// Letters, digits, '-', '_' and '.', with a letter or digit first. Such a name is also safe in a shell.
bool suits_slurm(std::string_view name);

}  // namespace weft
