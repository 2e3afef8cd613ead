// A master can answer SMInfo and do no work. A standby must not replace it, since it may still be writing, but it can
// see the effect and say so: links that come up and are never made Active. This only reads.
#pragma once

#include <map>

#include "sm/context.hpp"

namespace weft {

class MasterWatch {
public:
    explicit MasterWatch(Context& context) : context_(context) {}

    // Weft leaves a trunk in Init on purpose while it is drained or flapping, so with such a master those are excused.
    Task<> run(bool excuse_trunks);
    [[nodiscard]] Diagnostics troubles() const;

private:
    struct Suspect {
        Instant since;
        std::optional<Diagnostic> finding;
    };

    Task<> read_flag(SwitchId id, std::vector<SwitchId>& flagged);
    Task<> read_port(PortRef port);
    Task<> accuse(PortRef port);
    [[nodiscard]] std::vector<PortRef> ports_to_read(const std::vector<SwitchId>& flagged);

    Context& context_;
    bool excuse_trunks_ = false;
    std::size_t round_ = 0;
    std::map<PortRef, Suspect> suspects_;
};

}  // namespace weft
