#include "snapshot/cabling.hpp"

namespace weft {

std::optional<CablingReport> check_cabling(const Snapshot& snapshot) {
    const Config& config = *snapshot.config;
    if (config.cabling_plan) return check_cabling(*config.cabling_plan, *snapshot.topology, own_descriptions(snapshot));
    if (config.files.cabling_plan.empty()) return std::nullopt;
    const Diagnostic unread{"E3123",
                            "could not be read, so the cabling is not checked.",
                            "`weft check` says why. Mend the file, and reload.",
                            {.file = config.files.cabling_plan}};
    return CablingReport{config.files.cabling_plan, {unread}};
}

OwnDescriptions own_descriptions(const Snapshot& snapshot) {
    OwnDescriptions own;
    for (const auto& [guid, name] : snapshot.config->node_names)
        if (const NodeId node = snapshot.topology->find_node(guid))
            own.emplace_back(node, snapshot.records[node]->description.text());
    return own;
}

}  // namespace weft
