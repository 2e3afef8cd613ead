#include "fabric/missing_lids.hpp"

#include "base/text.hpp"

namespace weft {

Result<Done> assign_missing_lids(Topology& topology, std::uint8_t lmc) {
    Topology draft = topology;
    // Hosts go first, so that single LIDs fill the gaps that alignment leaves.
    for (const bool hosts : {true, false}) {
        const std::uint8_t own_lmc = hosts ? lmc : 0;
        const std::size_t count = std::size_t{1} << own_lmc;
        std::size_t next = count;
        const auto is_free = [&] {
            for (const Lid lid : NumberRange<Lid>(next, next + count))
                if (draft.owner_of(lid)) return false;
            return true;
        };
        for (const EndPortId id : draft.end_ports()) {
            if (!draft[id].present || draft[id].lid != Lid{} || draft.is_host(id) != hosts) continue;
            while (next <= last_unicast_lid.value() && !is_free()) next += count;
            if (next > last_unicast_lid.value())
                return Diagnostic{"E4010",
                                  fmt::format("the subnet's 49,151 LIDs are too few for {} with LMC {}.",
                                              counted(draft.end_ports().size(), "port"), lmc),
                                  "Lower the LMC, or split the fabric into subnets."};
            draft.set_lid(id, Lid{next}, own_lmc);
        }
    }
    topology = std::move(draft);
    return Done{};
}

}  // namespace weft
