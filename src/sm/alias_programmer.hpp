#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/task.hpp"
#include "sm/context.hpp"
#include "snapshot/demands.hpp"

namespace weft {

// Writes the alias GUIDs that the SA has granted into the ports' GUID tables.
class AliasProgrammer {
public:
    explicit AliasProgrammer(Context& context) : context_(context) {}

    void change(const AliasChange& change);
    Task<> program();

    // The blocks of this port's GUID table that it has acknowledged, by number and as they were written.
    [[nodiscard]] std::vector<std::pair<std::uint32_t, wire::GuidBlock>> acknowledged(EndPortId port) const;
    // The next pass writes them again.
    void doubt(EndPortId port);

private:
    using Place = std::pair<EndPortId, unsigned>;  // a port, and a block of its table
    struct Block {
        wire::GuidBlock wanted;
        std::optional<std::uint32_t> written_to;  // the node's incarnation that has acknowledged it
        bool refused = false;
    };

    Task<> write(Place place);
    [[nodiscard]] wire::GuidBlock as_sent(Place place, wire::GuidBlock block) const;

    Context& context_;
    std::map<Place, Block> blocks_;
};

}  // namespace weft
