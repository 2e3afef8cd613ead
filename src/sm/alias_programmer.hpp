#pragma once

#include <map>
#include <optional>

#include "base/task.hpp"
#include "sm/context.hpp"
#include "sm/demands.hpp"

namespace weft {

// Writes the alias GUIDs that the SA has granted into the ports' GUID tables.
class AliasProgrammer {
public:
    explicit AliasProgrammer(Context& context) : context_(context) {}

    void change(const AliasChange& change);
    Task<> program();

private:
    using Place = std::pair<EndPortId, unsigned>;  // a port, and a block of its table
    struct Block {
        wire::GuidBlock wanted;
        std::optional<std::uint32_t> written_to;  // the node's incarnation that has acknowledged it
    };

    Task<> write(Place place);

    Context& context_;
    std::map<Place, Block> blocks_;
};

}  // namespace weft
