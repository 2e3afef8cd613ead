// A seed's partitions files, and a watch on what the hosts' P_Key tables hold.
#pragma once

#include <map>

#include "support/config_files.hpp"
#include "system/campaign/scene.hpp"

namespace weft::test {

class Tenants {
public:
    explicit Tenants(Scene& scene) : scene_(scene) {
        if (!scene.has_tenants) return;
        edit();
        for (const Host& host : scene.hosts)
            scene.fabric.rewrite_replies(host.at().node, [this, at = host.at()](const wire::Smp& request, auto&) {
                if (request.header.attribute == wire::PkeyBlock::id && request.header.method == wire::Method::set)
                    check(at);
            });
    }

    // Null without a partitions file.
    [[nodiscard]] const std::shared_ptr<const PartitionPolicy>& policy() const { return policy_; }

    // Writes the next file, and returns its version.
    std::size_t edit() {
        Grants& grants = versions_.emplace_back();
        std::string text = "Default=0x7fff, ipoib : ALL=full;\n";
        for (const Pkey tenant : {tenant_pkey.limited(), Pkey{0x0011}}) {
            text += fmt::format("t{0:x}={0:#x} : ALL_ROUTERS", tenant.value());
            for (const Host& host : scene_.hosts) {
                if (scene_.dice.one_in(2)) continue;
                const bool is_full = scene_.dice.one_in(2);
                grants.emplace(host.at(), is_full ? tenant.full() : tenant);
                text += fmt::format(", {}={}", scene_.fabric[host.at()].guid, is_full ? "full" : "limited");
            }
            for (unsigned number = 0; scene_.has_virtual_ports && number < Scene::virtual_machines; ++number)
                if (scene_.dice.one_in(2)) text += fmt::format(", {}", Scene::guid_of_machine(number));
            text += ";\n";
        }
        policy_ = configured("", {{partitions_path, text}}).partitions;
        return versions_.size() - 1;
    }

    // The master has said that this version is in force. So no older one excuses a key of a port that it knows.
    void confirm(std::size_t version, const Snapshot& snapshot) {
        for (const Host& host : scene_.hosts) {
            const EndPortId id = snapshot.topology->find_end_port(scene_.fabric[host.at()].guid);
            if (!id || !(*snapshot.topology)[id].present) continue;
            oldest_[host.at()] = std::max(oldest_[host.at()], version);
            check(host.at());
        }
    }

    // Once all is quiet, the ports hold just what the latest file grants, and the SA gives just the paths that work.
    [[nodiscard]] std::string wrong_at_rest() const {
        if (!scene_.has_tenants) return "";
        Grants held;
        for (const Host& host : scene_.hosts)
            for (const Pkey key : scene_.fabric[host.at()].pkeys)
                if (key.is_valid() && key != default_pkey) held.emplace(host.at(), key);
        std::vector<Grants::value_type> differing;
        std::ranges::set_symmetric_difference(held, versions_.back(), std::back_inserter(differing));
        for (const auto& [at, key] : differing)
            return fmt::format("{} {} {}", scene_.topology.name(at), held.contains({at, key}) ? "holds" : "lacks", key);
        for (const Host& host : scene_.hosts)
            if (!host.agrees_on_tenant_path())
                return fmt::format("the SA and the ports disagree on a path from {}", scene_.topology.name(host.at()));
        return "";
    }

private:
    using Grants = std::set<std::pair<PortRef, Pkey>>;

    // Keys of other partitions are leftovers or strays.
    void check(PortRef at) {
        if (scene_.now() < scene_.misdirected_until) return;
        const auto candidates = std::span(versions_).subspan(oldest_[at]);
        for (const Pkey key : scene_.fabric[at].pkeys) {
            const bool is_a_tenants = key.limited() == tenant_pkey.limited() || key.limited() == Pkey{0x0011};
            const auto grants_it = [&](const Grants& grants) { return grants.contains({at, key}); };
            if (is_a_tenants && std::ranges::none_of(candidates, grants_it))
                scene_.violate(fmt::format("{} holds {}, which no policy grants", scene_.topology.name(at), key));
        }
    }

    Scene& scene_;
    std::vector<Grants> versions_;
    std::map<PortRef, std::size_t> oldest_;  // version that may still be in force there
    std::shared_ptr<const PartitionPolicy> policy_;
};

}  // namespace weft::test
