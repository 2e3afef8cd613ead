// Judges the lines of opensm.conf whose key Weft does not know: a key of NVIDIA's, a misspelling, or something else. A
// misspelt security setting must stop the load, and a harmless line must not.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/options/nvidia_keys.hpp"
#include "config/options/option_table.hpp"

namespace weft {

class UnknownKeys {
public:
    // Errors that must stop the load are reported to `source`, and the others are added to `tolerable_errors`.
    UnknownKeys(Source& source, std::span<const Option> table, Diagnostics& tolerable_errors)
        : source_(&source), table_(table), tolerable_errors_(&tolerable_errors), nvidia_(source) {}

    // No message shows the value, or any part of the key that could be a secret.
    void add(std::string_view key, std::string_view value);
    // Reports the keys that add() did not, together. Call it after the last line.
    void summarise();

    [[nodiscard]] const NvidiaKeys& nvidia() const { return nvidia_; }

private:
    Source* source_;
    std::span<const Option> table_;
    Diagnostics* tolerable_errors_;
    NvidiaKeys nvidia_;
    std::vector<std::string> unrecognised_;
    unsigned count_ = 0;
};

}  // namespace weft
