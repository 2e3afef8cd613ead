// What the operator wants, in one place: the files as they were read, and what has been ordered since.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/shared.hpp"
#include "config/config.hpp"
#include "intent/shared_policy.hpp"
#include "intent/tenant_records.hpp"
#include "intent/withheld_records.hpp"
#include "store/jobs.hpp"
#include "store/planned_work.hpp"
#include "store/storage.hpp"

namespace weft {

struct Intent {
    std::uint64_t version = 1;
    std::shared_ptr<const Config> files;
    // Set if the files could not be read again at a takeover. `files` may then grant what has since been revoked.
    std::optional<Diagnostic> files_in_doubt;
    // With peers, the policy in force may be another manager's. It then takes the place of `files`.
    Inheritance inherited;

    std::optional<std::uint8_t> priority;
    bool sweeping = true;
    Shared<PlannedWork> planned;
    Shared<Jobs> jobs;
    std::shared_ptr<const WithheldKeys> withheld_keys;  // null unless this manager may lack a peer's orders
    std::shared_ptr<const Tenants> tenants;             // never null

    // `files` with the above applied. It stays the same object for as long as it means the same.
    std::shared_ptr<const Config> config;
};

// Holds the newest Intent, and announces every change. Planned work, jobs, tenants and the files' policy are stored;
// the priority and sweeping last until a restart.
class IntentKeeper {
public:
    IntentKeeper(std::shared_ptr<const Config> files, Storage& storage, std::function<void()> revised);

    [[nodiscard]] const Intent& current() const { return intent_; }

    void revise(const std::function<void(Intent&)>& edit);
    // See Journal::affirm. Only peers need it.
    void affirm(store::Topic topic, const std::vector<std::string>& keys);
    // Orders that set what the new files change give way to them.
    void take_files(std::shared_ptr<const Config> files);
    // Takes in the orders that have come into the journal from elsewhere: from a peer, or from a folder that could
    // be read only after the start.
    void follow_storage();

    // From now on, the policy in force is the journal's. Call revise() after changing the result.
    SharedPolicy& share_policy(Guid own_port);
    void run_alone(Guid own_port) { SharedPolicy::note_run_alone(storage_.journal(), own_port); }
    // Null without peers.
    SharedPolicy* shared_policy() { return shared_policy_ ? &*shared_policy_ : nullptr; }

    Diagnostics take_warnings() { return tenant_records_.take_warnings(); }

private:
    void commit(const std::function<void(Intent&)>& edit, bool is_from_journal);
    void store_files();
    [[nodiscard]] std::uint64_t last_stored_change() const;

    TenantRecords tenant_records_;
    Intent intent_;
    Storage& storage_;
    std::function<void()> revised_;
    std::optional<SharedPolicy> shared_policy_;
    std::uint64_t followed_number_ = last_stored_change();
};

// A port drops its M_Key protection when its lease runs out, and it is sweeps that renew leases.
inline bool needs_sweeps(const Config& config) { return config.m_key != 0 && config.m_key_lease_seconds > 0; }

}  // namespace weft
