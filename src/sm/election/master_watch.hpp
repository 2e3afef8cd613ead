// A master can answer SMInfo and do no work. A standby must not replace it, since it may still be writing, but it can
// see the effect and report it: links that come up and are never made Active. This only reads.
#pragma once

#include <map>

#include "sm/state/subnet.hpp"

namespace weft::sm {

class MasterWatch : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;

    // Weft leaves a trunk in Init on purpose while it is drained or flapping, so with such a master those are excused.
    Task<> run(bool excuse_trunks);
    [[nodiscard]] Diagnostics troubles() const;

private:
    struct InactiveLink {
        Instant since;
        std::optional<Diagnostic> finding;
    };

    Task<> read_flag(SwitchId id, std::vector<SwitchId>& flagged);
    Task<> read_port(PortRef port);
    Task<> report_neglect(PortRef port);
    [[nodiscard]] std::vector<PortRef> ports_to_read(const std::vector<SwitchId>& flagged);

    bool excuse_trunks_ = false;
    std::size_t round_ = 0;
    std::map<PortRef, InactiveLink> inactive_;
};

}  // namespace weft::sm
