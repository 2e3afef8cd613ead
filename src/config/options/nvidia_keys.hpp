// Recognises the keys of opensm.conf that only NVIDIA's subnet manager has, so that a site that moves from it is told
// which features it loses, instead of getting hundreds of "unknown key" warnings.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "config/files/source.hpp"

namespace weft {

// Collects such keys from one file.
class NvidiaKeys {
public:
    explicit NvidiaKeys(Source& source) : source_(&source) {}

    // False if the key is not one of NVIDIA's. A key that turns on a protection which Weft lacks is reported as an
    // error.
    bool add(std::string_view key, std::string_view value);
    // One warning for the features that are on, and for the settings that differ from NVIDIA's defaults.
    void summarise();

    // NVIDIA has replaced OpenSM's fdr10 and use_original_extended_sa_rates_only by newer keys. These give the values
    // that the newer keys amount to.
    [[nodiscard]] std::string_view fdr10() const;
    [[nodiscard]] bool limits_rates_to_original() const { return limits_rates_; }

private:
    Source* source_;
    std::map<std::string_view, std::set<std::string>> by_feature_;
    bool uses_vendor_speeds_ = true, enables_fdr10_ = true, limits_rates_ = false;
};

}  // namespace weft
