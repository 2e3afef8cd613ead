// Collects the warnings and errors of one load of the configuration, and decides whether the load may go on.
#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"

namespace weft {

// An error is either fatal or tolerable. A tolerable one affects neither partitions nor secret keys. Start-up goes on
// in spite of it, since a fabric without a manager is worse. A reload refuses it, unless it was already there at
// start-up.
class LoadDiagnostics {
public:
    // `running` is the configuration in force, or null at start-up. With `strict`, no error is tolerated.
    LoadDiagnostics(const Config* running, bool strict) : running_(running), strict_(strict) {}

    Diagnostics& all() { return all_; }
    void add(Diagnostic diagnostic) { all_.push_back(std::move(diagnostic)); }
    void add(const Diagnostics& diagnostics) { all_.insert(all_.end(), diagnostics.begin(), diagnostics.end()); }
    // `instead` says what Weft does until the error is mended. If the diagnostic is only a warning, this is the same as
    // add().
    void add_tolerable(Diagnostic diagnostic, std::string_view instead);

    [[nodiscard]] bool is_fatal() const;
    // Identifies each error that was tolerated, so that a reload can recognise it.
    [[nodiscard]] const std::vector<std::string>& tolerated() const { return tolerated_; }

private:
    const Config* running_;
    bool strict_;
    Diagnostics all_;
    std::vector<std::string> tolerated_;
};

}  // namespace weft
