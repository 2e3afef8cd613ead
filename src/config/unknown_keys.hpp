// The lines of opensm.conf that begin with no key that Weft has.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/nvidia_keys.hpp"
#include "config/option_table.hpp"

namespace weft {

class UnknownKeys {
public:
    // Errors that must stop a start go to the source, and the others to `slips`.
    UnknownKeys(Source& source, std::span<const Option> table, Diagnostics& slips)
        : source_(&source), table_(table), slips_(&slips), nvidia_(source) {}

    // Neither the value nor anything in the key that could be a secret is ever shown.
    void add(std::string_view key, std::string_view value);
    void summarise();

    [[nodiscard]] const NvidiaKeys& nvidia() const { return nvidia_; }

private:
    Source* source_;
    std::span<const Option> table_;
    Diagnostics* slips_;
    NvidiaKeys nvidia_;
    std::vector<std::string> strangers_;
    unsigned count_ = 0;
};

}  // namespace weft
