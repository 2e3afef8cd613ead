// The keys of opensm.conf that only NVIDIA's manager has.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "config/source.hpp"

namespace weft {

// Gathers those of one file.
class NvidiaKeys {
public:
    explicit NvidiaKeys(Source& source) : source_(&source) {}

    // False if the key is not one of them. One that asks for a protection which Weft lacks is an error.
    bool add(std::string_view key, std::string_view value);
    // One warning for the features that are on, and for the settings that differ from NVIDIA's defaults.
    void summarise();

    // What the keys that replace them say of two of OpenSM's.
    [[nodiscard]] std::string_view fdr10() const;
    [[nodiscard]] bool limits_rates_to_original() const { return limits_rates_; }

private:
    Source* source_;
    std::map<std::string_view, std::set<std::string>> by_feature_;
    bool uses_vendor_speeds_ = true, enables_fdr10_ = true, limits_rates_ = false;
};

}  // namespace weft
