// Which P_Keys each end port is entitled to. With a partitions file, the file says; without one, the fabric itself is
// the policy, and each port keeps what it was found with. Tenants come on top of either.
#pragma once

#include <memory>
#include <optional>

#include "config/partitions/chosen_keys.hpp"
#include "sm/state/subnet.hpp"
#include "sm/steps/pkeys/kept_partitions.hpp"

namespace weft::sm {

class PkeyPolicy : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;

    // Reads from these end ports whatever must be known before their P_Keys are written.
    Task<> learn(const std::vector<PortRef>& ports);
    // Logs who gains or loses a membership.
    void log_changes(const std::shared_ptr<const Config>& before);
    // A tenant that comes from a peer may have a key that was found on the fabric, and the two must not become one
    // partition. Returns whether a found key was given up, which may concern any port.
    bool yield_to(const std::vector<TenantChange>& tenants);

    [[nodiscard]] bool is_partitioned() const;
    [[nodiscard]] bool keeps_found_partitions() const;
    // False while there is no file, and the port's own P_Keys have not been read.
    [[nodiscard]] bool knows(PortRef end_port) const;
    [[nodiscard]] Entitlement entitlement_of(PortRef end_port) {
        return entitlement_of(end_port, tenants_of(*wanted_.config));
    }
    [[nodiscard]] Entitlement entitlement_of(PortRef end_port, const Tenants& tenants);
    [[nodiscard]] Entitlement entitlement_of(const PortIdentity& port, const Tenants& tenants);
    [[nodiscard]] Entitlement entitlement_of(const VirtualPort& port);
    // The keys that the switch port in front of this host must let through for its virtual ports, in order.
    [[nodiscard]] std::vector<Pkey> keys_of_virtual_ports(PortRef host);
    // Wanted::config, with what was found on the fabric laid over its partitions. It is the same object until either
    // changes.
    std::shared_ptr<const Config> config_in_force();

private:
    Task<> doubt_open_file(const std::vector<PortRef>& ports);
    const std::shared_ptr<const Config>& with_found_keys();
    [[nodiscard]] Entitlement without_withheld_keys(Entitlement granted, Guid port) const;
    std::vector<Guid> possible_virtual_ports(PortRef host);
    std::vector<Pkey> keys_of_unread_virtual_ports(PortRef host);

    bool has_learnt_ = false;
    std::optional<KeptPartitions> kept_;
    std::optional<std::string> doubted_text_;  // of a partitions file that gives way to `kept_`
    // None until they have been looked for. Empty if the fabric agrees with this manager's own choices.
    std::optional<ChosenKeys> found_keys_;
    std::shared_ptr<const Config> plain_config_, overlaid_config_;
};

}  // namespace weft::sm
