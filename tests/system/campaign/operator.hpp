// Gives orders, and holds the managers to their answers.
#pragma once

#include "system/campaign/tenants.hpp"

namespace weft::test {

class Operator {
public:
    Operator(Scene& scene, Tenants& tenants) : scene_(scene), tenants_(tenants) {}

    void give_order(Station& master) {
        switch (dice_.between(0, 5)) {
            case 0:
            case 1: return scene_.has_tenants ? reload(master) : drain(master);
            case 2: return drain(master);
            case 3: return dice_.one_in(2) ? drain(master) : reset_port(master);
            case 4: return undrain(master);
            default:
                scene_.tell("reroute at {}", scene_.name(master));
                return master.manager().order_reroute([](const auto&) {});
        }
    }

    void sweep(Station& master) {
        scene_.tell("sweep at {}", scene_.name(master));
        master.manager().order_sweep([](const auto&) {});
    }

    // Whatever has happened to the manager since, a drain that it confirmed is known to it, and no host's route takes
    // those cables unless the fabric would otherwise fall apart.
    [[nodiscard]] std::string wrong_at_rest(const Station& master) const {
        const std::vector<Drain> known = master.status().drains;
        std::set<PortRef> all_drained;
        for (const Drain& drain : known) all_drained.merge(trunks_of(drain));
        for (const auto& [station, drain] : confirmed_) {
            if (station != &master) continue;
            if (std::ranges::count(known, drain) == 0) return fmt::format("the drain of {} is forgotten", name(drain));
            if (!joins_all_hosts(all_drained)) continue;
            for (const PortRef end : trunks_of(drain))
                if (carries_hosts(end)) return fmt::format("{} is drained, but in use", scene_.name(end));
        }
        return "";
    }

private:
    // All managers read the same files. Standbys are not told, and must find the change when they take over.
    void reload(Station& master) {
        const std::size_t version = tenants_.edit();
        scene_.tell("reload, with version {} of the partitions", version);
        for (Station& station : scene_.cluster.stations) {
            station.config.partitions = tenants_.policy();
            if (station.daemon && station.status().state != wire::SmState::standby)
                station.manager().reconfigure(std::make_shared<const Config>(station.config));
        }
        master.manager().catch_up([this, version, &master](const auto& outcome) {
            scene_.tell("version {} is {}in force", version, outcome ? "" : "not ");
            const ManagerStatus status = master.status();
            if (outcome && master.is_master() && status.snapshot && scene_.now() >= scene_.blind_until)
                tenants_.confirm(version, *status.snapshot);
        });
    }

    void drain(Station& master) {
        const NodeId node = dice_.one_of(scene_.switches);
        const PortNum port{dice_.one_in(4) ? 0 : dice_.between(1, scene_.topology[node].ports.size() - 1)};
        const Drain what{scene_.topology[node].guid, port};
        scene_.tell("drain {} at {}", name(what), scene_.name(master));
        master.manager().order_drain(what, [this, what, &master, undrains = undrains_](const auto& outcome) {
            scene_.tell("{} is {}drained", name(what), outcome ? "" : "not ");
            if (outcome && undrains == undrains_) confirmed_.emplace(&master, what);
        });
    }

    // Unconfirmed, so it is refused wherever it would cut a host off.
    void reset_port(Station& master) {
        const NodeId node = dice_.one_of(scene_.switches);
        const GuidPort what{scene_.topology[node].guid,
                            PortNum{dice_.between(1, scene_.topology[node].ports.size() - 1)}};
        scene_.tell("reset {} at {}", name(what), scene_.name(master));
        master.manager().order_ports({PortOrder::Kind::reset, {what}}, [](const auto&) {});
    }

    void undrain(Station& master) {
        const std::vector<Drain> drains = master.status().drains;
        if (drains.empty()) return;
        const Drain what = dice_.one_of(drains);
        scene_.tell("undrain {} at {}", name(what), scene_.name(master));
        ++undrains_;
        // A cable may have been drained by its other end too.
        const PortRef far = scene_.fabric[{scene_.topology.find_node(what.node), what.port}].cable;
        const Drain other_end = far ? Drain{scene_.topology[far.node].guid, far.port} : what;
        // A peer that confirmed the drain hears of this too.
        std::erase_if(confirmed_, [&](const auto& entry) {
            return (entry.first == &master || !master.url.empty()) &&
                   (entry.second == what || entry.second == other_end);
        });
        master.manager().order_undrain(what, [](const auto&) {});
    }

    [[nodiscard]] std::string name(Drain drain) const {
        return scene_.topology.name(PortRef{scene_.topology.find_node(drain.node), drain.port});
    }

    [[nodiscard]] std::set<PortRef> trunks_of(Drain drain) const {
        std::set<PortRef> ends;
        const NodeId node = scene_.topology.find_node(drain.node);
        for (const PortNum port : scene_.topology[node].external_ports())
            if ((drain.port == management_port || drain.port == port) && scene_.is_trunk({node, port}))
                ends.insert({node, port});
        return ends;
    }

    [[nodiscard]] bool joins_all_hosts(const std::set<PortRef>& without) const {
        const std::vector<NodeId> piece = scene_.piece_of(scene_.hosts.front().at().node, without);
        return std::ranges::all_of(scene_.hosts,
                                   [&](const Host& host) { return std::ranges::count(piece, host.at().node) > 0; });
    }

    [[nodiscard]] bool carries_hosts(PortRef end) const {
        const sim::Fabric& fabric = scene_.fabric;
        for (const Host& from : scene_.hosts)
            for (const Host& to : scene_.hosts)
                for (NodeId at = fabric[from.at()].cable.node; fabric[at].is_switch();) {
                    const PortRef out{at, fabric[at].route(fabric.lid(to.at()))};
                    if (!fabric[at].ports.has(out.port) || !fabric[out].cable) break;
                    if (out == end || fabric[out].cable == end) return true;
                    at = fabric[out].cable.node;
                }
        return false;
    }

    Scene& scene_;
    Dice& dice_ = scene_.dice;
    Tenants& tenants_;
    std::set<std::pair<const Station*, Drain>> confirmed_;
    unsigned undrains_ = 0;  // one that is given while a drain is under way may undo it
};

}  // namespace weft::test
