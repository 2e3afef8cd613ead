#include "config/qos/vl_settings.hpp"

#include <algorithm>
#include <map>

#include "config/qos/policy.hpp"

namespace weft {
namespace {

VlSettings default_settings() {
    VlSettings settings{.max_vls = 15, .high_limit = 0};
    for (const Vl vl : NumberRange<Vl>(0, 15)) {
        settings.high_priority.push_back({vl, static_cast<std::uint8_t>(vl == Vl{0} ? 4 : 0)});
        settings.low_priority.push_back({vl, static_cast<std::uint8_t>(vl == Vl{0} ? 0 : 4)});
        settings.sl2vl.push_back(vl);
    }
    settings.sl2vl.emplace_back(7);
    return settings;
}

// Each SL that is in use, with one of its users to name in a message.
std::map<Sl, std::string> sls_in_use(const Config& config) {
    std::map<Sl, std::string> users{{config.sm_sl, "queries to the SA"}};
    for (const Partition& partition : partitions_of(config).partitions()) {
        users.try_emplace(partition.sl, "partition " + partition.title());
        for (const PartitionGroup& group : partition.groups)
            users.try_emplace(group.sl, "group " + to_string(group.mgid));
    }
    if (config.qos_policy)
        for (const QosLevel& level : config.qos_policy->levels) users.try_emplace(level.sl, "QoS level " + level.name);
    return users;
}

}  // namespace

const VlSettings& own_vl_settings(const Config& config, NodeType type, PortNum port) {
    return type == NodeType::adapter  ? config.adapter_vls
           : type == NodeType::router ? config.router_vls
           : port == management_port  ? config.port0_vls
                                      : config.switch_vls;
}

VlSettings vl_settings_for(const Config& config, NodeType type, PortNum port) {
    static const VlSettings defaults = default_settings();
    VlSettings settings = own_vl_settings(config, type, port);
    for (const VlSettings* more : {&config.common_vls, &defaults}) {
        if (settings.max_vls == 0) settings.max_vls = more->max_vls;
        if (!settings.high_limit) settings.high_limit = more->high_limit;
        if (settings.high_priority.empty()) settings.high_priority = more->high_priority;
        if (settings.low_priority.empty()) settings.low_priority = more->low_priority;
        if (settings.sl2vl.empty()) settings.sl2vl = more->sl2vl;
    }
    settings.sl2vl.resize(16);
    return settings;
}

Diagnostics find_dead_sls(const Config& config) {
    Diagnostics found;
    for (const auto& [sl, user] : sls_in_use(config)) {
        for (const auto& [type, ports] : {std::pair{NodeType::adapter, "hosts"}, {NodeType::switch_node, "switches"}}) {
            const VlSettings settings = vl_settings_for(config, type, PortNum{1});
            const Vl vl = settings.sl2vl[sl.value()];
            const auto serves = [vl](const VlWeight& entry) { return entry.vl == vl && entry.weight > 0; };
            if (std::ranges::any_of(settings.high_priority, serves) ||
                std::ranges::any_of(settings.low_priority, serves))
                continue;
            found.push_back({"W5220",
                             fmt::format("SL {}, used by {}, is on VL {} of {}, which {}.", sl, user, vl, ports,
                                         vl == discard_vl ? "discards it" : "has no weight and may never send"),
                             "Change qos_sl2vl, qos_vlarb_low or qos_vlarb_high.",
                             {.file = config.files.options}});
            break;
        }
    }
    return found;
}

}  // namespace weft
