#include "sm/steps/pkeys/pkey_policy.hpp"

#include "base/text.hpp"
#include "config/partitions/review.hpp"
#include "config/partitions/withheld_keys.hpp"
#include "sm/steps/pkeys/found_keys.hpp"
#include "sm/steps/pkeys/pkey_survey.hpp"
#include "sm/steps/pkeys/pkey_table.hpp"
#include "store/virtual_ports.hpp"

namespace weft::sm {

// A file that opens the whole fabric is what a stock file, or the first line of a longer one, looks like. If a standby
// has had it all along and finds the fabric partitioned, its master had another file, and this one is not obeyed.
Task<> PkeyPolicy::doubt_open_file(const std::vector<PortRef>& ports) {
    const std::shared_ptr<const Config> config = wanted_.config;
    const auto& file = config->partitions;
    const auto earlier = wanted_.config_as_standby ? wanted_.config_as_standby->partitions : nullptr;
    if (!file || !earlier || file->text() != earlier->text() || trimmed(file->text()).ends_with("# end") ||
        !is_open_policy(*file))
        co_return;
    std::vector<PortRef> in_service = ports;
    std::erase_if(in_service, [this](PortRef port) { return fabric_[port].info.state < wire::PortState::armed; });
    KeptPartitions found(nullptr, config->allow_both_pkeys);
    co_await survey_pkeys(subnet_, found, in_service);
    if (found.fallback() != KeptPartitions::Fallback::closed) {
        // The survey may have read only the first block of each table.
        for (const PortRef port : in_service) fabric_.edit(port).pkey_state = PkeyState::unread;
        co_return;
    }
    kept_ = std::move(found);
    doubted_text_ = file->text();
    reporter_.doubted_policy = {
        "W5148",
        "gives every port access to every other, but the fabric is partitioned. Ports keep the P_Keys that they have.",
        "Put the site's partitions there, and reload. To end all isolation, add a line `# end` to it, and reload.",
        {.file = config->files.partitions}};
    reporter_.report(*reporter_.doubted_policy);
}

bool PkeyPolicy::keeps_found_partitions() const {
    const auto& file = wanted_.config->partitions;
    return kept_ && (!file || file->text() == doubted_text_);
}

Task<> PkeyPolicy::learn(const std::vector<PortRef>& ports) {
    const std::shared_ptr<const Config> config = wanted_.config;
    if (!std::exchange(has_learnt_, true)) co_await doubt_open_file(ports);
    if (config->partitions && !keeps_found_partitions()) {
        doubted_text_.reset();
        reporter_.doubted_policy.reset();
        kept_.reset();
        if (!found_keys_) found_keys_ = co_await find_chosen_keys(subnet_, ports);
        co_return;
    }
    found_keys_.reset();
    plain_config_ = nullptr;
    const bool is_first = !kept_;
    if (is_first) {
        kept_.emplace(config->last_partitions, config->allow_both_pkeys);
        kept_->can_tell_newcomers = !subnet_.storage.lids().empty();
    }
    const auto before = std::pair(kept_->is_open() || is_first, kept_->fallback());
    co_await survey_pkeys(subnet_, *kept_, ports);
    if (!kept_->is_open() && before != std::pair(false, kept_->fallback())) report_kept_partitions(subnet_, *kept_);
}

void PkeyPolicy::log_changes(const std::shared_ptr<const Config>& before) {
    constexpr std::size_t shifts_logged = 20, ports_named = 5;
    // With no file, ports keep the P_Keys that they have.
    if (!wanted_.config->partitions) return;
    // The partitions in force may be those that were found on the fabric.
    const auto shifts = compare_memberships(kept_ ? *kept_->laid_over(before) : *before, *wanted_.config,
                                            fabric_.topology, fabric_.own_end_port());
    for (const MembershipShift& shift : std::span(shifts).first(std::min(shifts.size(), shifts_logged)))
        reporter_.log.info("Partition {}.", describe(shift, fabric_.topology, ports_named));
    if (shifts.size() > shifts_logged)
        reporter_.log.info("There are {} more changes of membership.", shifts.size() - shifts_logged);
}

bool PkeyPolicy::yield_to(const std::vector<TenantChange>& tenants) {
    if (tenants.empty()) return false;
    const std::shared_ptr<const Config> in_force = config_in_force();
    const auto has_a_found_key = [&](TenantChange change) {
        return change.after != nullptr && partitions_of(*in_force).find(change.pkey()) != nullptr;
    };
    if (std::ranges::none_of(tenants, has_a_found_key)) return false;
    if (kept_) kept_->forget_keys_of(tenants_of(*wanted_.config));
    plain_config_ = nullptr;
    return true;
}

bool PkeyPolicy::is_partitioned() const {
    if (wanted_.config->tenants) return true;
    return keeps_found_partitions() ? !kept_->is_open() : wanted_.config->partitions != nullptr;
}

bool PkeyPolicy::knows(PortRef end_port) const {
    const Topology& topology = fabric_.topology;
    return keeps_found_partitions() ? kept_->knows(topology[topology[end_port].end_port].guid)
                                    : wanted_.config->partitions != nullptr;
}

Entitlement PkeyPolicy::entitlement_of(PortRef end_port, const Tenants& tenants) {
    const Topology& topology = fabric_.topology;
    return entitlement_of(PortIdentity::of(topology, topology[end_port].end_port, fabric_.own_end_port()), tenants);
}

Entitlement PkeyPolicy::entitlement_of(const PortIdentity& port, const Tenants& tenants) {
    Entitlement base = keeps_found_partitions()
                           ? without_tenant_keys(kept_->entitlement(port), tenants)
                           : partitions_of(*with_found_keys()).entitlement(port, wanted_.config->allow_both_pkeys);
    return without_withheld_keys(with_tenant_keys(std::move(base), tenants, port.guid), port.guid);
}

Entitlement PkeyPolicy::without_withheld_keys(Entitlement granted, Guid port) const {
    const auto& withheld = wanted_.config->withheld_keys;
    return withheld ? withheld->taken_from(std::move(granted), port) : granted;
}

// With no file, one that is at work keeps its keys as a physical port does: those that its switch port lets through.
Entitlement PkeyPolicy::entitlement_of(const VirtualPort& port) {
    const Tenants& tenants = tenants_of(*wanted_.config);
    if (!keeps_found_partitions() || !port.is_active())
        return entitlement_of(PortIdentity::of_virtual(port.guid()), tenants);
    const PortRef peer = fabric_.topology[fabric_.topology[port.owner].at].peer;
    const bool is_enforced = peer && fabric_.topology[peer.node].is_switch() && !fabric_[peer].pkeys.empty();
    std::vector<Pkey> held = is_enforced ? cut_down(port.pkeys, fabric_[peer].pkeys) : port.pkeys;
    blank_tenant_keys(held, tenants);
    return without_withheld_keys(with_tenant_keys(entitlement_to(held), tenants, port.guid()), port.guid());
}

// Those that the journal has for this host. If it has none, another manager may have activated any member of the
// switch port's partitions that is not known to be elsewhere.
std::vector<Guid> PkeyPolicy::possible_virtual_ports(PortRef host) {
    const Topology& topology = fabric_.topology;
    std::vector<Guid> ports =
        store::read_virtual_ports(subnet_.storage.journal(), topology[topology[host].end_port].guid);
    if (!ports.empty()) return ports;
    const auto add = [&](Guid port) {
        if (!topology.find_end_port(port) && fabric_.virtual_ports.find(port) == nullptr) ports.push_back(port);
    };
    for (const Pkey key : fabric_[topology[host].peer].pkeys) {
        if (const Tenant* tenant = tenants_of(*wanted_.config).find(key))
            for (const auto& [port, role] : tenant->members) add(port);
        if (const Partition* partition = partitions_of(*with_found_keys()).find(key))
            for (const Member& member : partition->members)
                if (member.kind == Member::Kind::one_port) add(member.guid);
    }
    return ports;
}

// The switch port keeps what it holds, as far as one of them may still have it.
std::vector<Pkey> PkeyPolicy::keys_of_unread_virtual_ports(PortRef host) {
    const Tenants& tenants = tenants_of(*wanted_.config);
    const std::vector<Pkey>& held = fabric_[fabric_.topology[host].peer].pkeys;
    std::vector<Pkey> allowed =
        keeps_found_partitions() ? held : entitlement_of(PortIdentity::of_virtual({}), tenants).keys;
    blank_tenant_keys(allowed, tenants);
    for (const Guid port : possible_virtual_ports(host))
        for (const Pkey key : entitlement_of(PortIdentity::of_virtual(port), tenants).keys) allowed.push_back(key);
    return cut_down(held, allowed);
}

std::vector<Pkey> PkeyPolicy::keys_of_virtual_ports(PortRef host) {
    const Port& known = fabric_.topology[host];
    std::set<Pkey> keys;
    if (fabric_.unsurveyed.contains(known.end_port))
        for (const Pkey key : keys_of_unread_virtual_ports(host)) keys.insert(key);
    for (const VirtualPort& port : fabric_.virtual_ports.of(known.end_port))
        for (const Pkey key : entitlement_of(port).keys) keys.insert(key);
    std::erase_if(keys, [](Pkey key) { return !key.is_valid(); });
    return {keys.begin(), keys.end()};
}

std::shared_ptr<const Config> PkeyPolicy::config_in_force() {
    return keeps_found_partitions() ? kept_->laid_over(wanted_.config) : with_found_keys();
}

const std::shared_ptr<const Config>& PkeyPolicy::with_found_keys() {
    if (!found_keys_ || found_keys_->empty() || !wanted_.config->partitions) return wanted_.config;
    if (plain_config_ == wanted_.config) return overlaid_config_;
    Config overlaid = *wanted_.config;
    if (plain_config_ && plain_config_->partitions == overlaid.partitions) {
        overlaid.partitions = overlaid_config_->partitions;
    } else {
        overlaid = with_chosen_keys(std::move(overlaid), *found_keys_, tenants_of(*wanted_.config));
        // The keys that were just chosen for new partitions must stay too.
        found_keys_ = split_policy_text(overlaid.partitions->text()).chosen;
    }
    plain_config_ = wanted_.config;
    overlaid_config_ = std::make_shared<const Config>(std::move(overlaid));
    return overlaid_config_;
}

}  // namespace weft::sm
