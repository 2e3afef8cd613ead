// What a load has to say, and whether it may go on.
#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"

namespace weft {

// An error either stops the load, or is a slip: one that guards neither isolation nor keys. A start goes on past a
// slip, since a fabric without a manager is worse. A reload refuses it, unless the start had it already.
class Findings {
public:
    // `running` is null at a start. With `strict`, every slip stops the load.
    Findings(const Config* running, bool strict) : running_(running), strict_(strict) {}

    Diagnostics& all() { return all_; }
    void add(Diagnostic diagnostic) { all_.push_back(std::move(diagnostic)); }
    void add(const Diagnostics& diagnostics) { all_.insert(all_.end(), diagnostics.begin(), diagnostics.end()); }
    // `instead` says what Weft does about it. A warning is simply added.
    void add_slip(Diagnostic diagnostic, std::string_view instead);

    [[nodiscard]] bool stops_the_load() const;
    // For Config::Files::passed_over.
    [[nodiscard]] const std::vector<std::string>& slips() const { return slips_; }

private:
    const Config* running_;
    bool strict_;
    Diagnostics all_;
    std::vector<std::string> slips_;
};

}  // namespace weft
