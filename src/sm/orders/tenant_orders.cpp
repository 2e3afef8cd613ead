#include "sm/orders/tenant_orders.hpp"

#include "base/text.hpp"
#include "sm/orders/tenant_checks.hpp"

namespace weft::sm {
namespace {

using TenantJob = TenantOrders::Job;

void release_keys(Intent& intent, Pkey key, const TenantRequest& request) {
    WithheldKeys rest = *intent.withheld_keys;
    for (const auto& [port, role] : request.added) rest.release(port, key);
    intent.withheld_keys = std::make_shared<const WithheldKeys>(std::move(rest));
}

std::vector<std::string> records_named_by(const TenantJob& job) {
    std::vector<std::string> keys;
    keys.reserve(job.request.added.size() + job.request.removed.size() + 1);
    for (const auto& [port, role] : job.request.added) keys.push_back(key_of_member(job.effect.pkey, port));
    for (const Guid port : job.request.removed) keys.push_back(key_of_member(job.effect.pkey, port));
    // A peer that is out of reach may have a tenant that this manager has not heard of.
    if (job.request.verb == TenantRequest::Verb::erase && job.effect.pkey.is_valid())
        keys.push_back(to_string(job.effect.pkey));
    return keys;
}

// Puts the job's change into the intent, unless it is refused or a dry run.
Result<Done> decide_on_tenant(Master& master, Intent& intent, TenantJob& job) {
    PkeyPolicy& policy = master.steps().pkeys().policy();
    const auto in_force = policy.config_in_force();
    std::vector others{&partitions_of(*in_force)};
    if (const PartitionPolicy* file = file_partitions(*intent.config)) others.insert(others.begin(), file);

    const std::shared_ptr<const Tenants> before = intent.tenants;
    // A tenant that is in force has its key and name already, whatever was found on the fabric before it was known.
    const auto is_meant_and_in_force = [&](const auto& one) {
        const TenantRequest& asked = job.request;
        return !one->is_deleted() && (asked.pkey.is_valid() ? one->pkey == asked.pkey : one->name == asked.name) &&
               tenants_of(*intent.config).find(one->pkey) != nullptr;
    };
    if (!intent.config->partitions && std::ranges::any_of(before->all(), is_meant_and_in_force)) others.clear();
    const auto tenant = apply_request(job.request, *before, others);
    if (!tenant) return tenant.error();
    const Tenant* old = before->find(tenant->pkey);
    job.was_there = old != nullptr;
    const auto is_its_remains = [&](const auto& one) { return one->pkey == tenant->pkey && one->is_deleted(); };
    job.erases_again =
        job.request.verb == TenantRequest::Verb::erase && std::ranges::any_of(before->all(), is_its_remains);
    job.effect = effect_of(old, *tenant, master.subnet().fabric.topology);
    if (old != nullptr ? *old == *tenant : tenant->is_deleted()) return Done{};

    auto after = std::make_shared<Tenants>(*before);
    after->put(*tenant);
    const auto warnings = check_tenant_fits(master, *before, *tenants_in_force(*intent.config, after), job.effect);
    if (!warnings) return warnings.error();
    job.warnings = *warnings;
    if (job.request.is_dry_run) return Done{};

    // With no file, the next master keeps any key that it finds on ports and has no record of. So a key is stored as a
    // deleted tenant's before the first port gets it.
    job.awaits_its_key = old == nullptr && policy.keeps_found_partitions() && !job.awaits_its_key;
    if (job.awaits_its_key) {
        after->put({.pkey = tenant->pkey, .generation = tenant->generation - 1});
        job.request.pkey = tenant->pkey;
    } else {
        master.subnet().reporter.log.info("Partition {}. Asked by {}.", job.effect.summary, job.request.caller);
    }
    intent.tenants = std::move(after);
    return Done{};
}

// The ports that the request names count even if nothing changes for them, so that it can be given again until it is
// done. A former member counts where the request says who all the members are, or the key was another tenant's.
Diagnostics left_of_job(Master& master, const TenantJob& job) {
    const TenantRequest& request = job.request;
    std::set<Guid> ports = request.removed;
    for (const auto& [port, role] : request.added) ports.insert(port);
    for (const MemberChange& member : job.effect.members) ports.insert(member.port);
    // Who a deleted tenant's members were is not kept, so any port that has not shown its table may be one.
    if (job.erases_again) ports.merge(unread_ports(master.subnet()));
    const Tenant* now = tenants_of(*master.subnet().wanted.config).find(job.effect.pkey);
    const bool joins_a_used_key = !request.added.empty() && now != nullptr && now->generation > 1;
    const bool names_all = joins_a_used_key || request.replaces_members || request.verb == TenantRequest::Verb::erase ||
                           (!job.was_there && !job.effect.name.empty());
    return ports_behind_tenant(master, job.effect.pkey, std::move(ports), names_all);
}

std::vector<const Tenant*> suspended_tenants(const Intent& intent) {
    std::vector<const Tenant*> found;
    for (const TenantChange change : changes_between(*intent.tenants, tenants_of(*intent.config)))
        if (change.after == nullptr && !change.before->is_deleted()) found.push_back(change.before);
    return found;
}

Diagnostic suspension_of(const Tenant& tenant, const Config& config) {
    return {"E8430",
            fmt::format("The tenant {} is suspended, and grants nothing: the partitions file gives its key to {}.",
                        tenant.partition().title(), file_partitions(config)->find(tenant.pkey)->title()),
            fmt::format("Take that key out of the file and reload, or run `weft partitions delete {}`.", tenant.pkey)};
}

}  // namespace

Task<> TenantOrders::run(Order& order, std::shared_ptr<Job> job) {
    co_await order.await_master();
    const std::function<bool()> knows_the_fabric = [&order] {
        return order.master() == nullptr || order.master()->steps().pkeys().has_ended_a_pass();
    };
    co_await order.until(knows_the_fabric);
    co_await await_verdict(order, job);
    if (!order.failure && job->awaits_its_key) {
        co_await order.await_disk(StoredItem::orders);
        if (!order.left.empty())
            order.failure = {"E8409", "the tenant's key cannot be stored, so the tenant is not made.",
                             "Mend the cache folder, and ask again."};
        co_await await_verdict(order, job);
    }
    if (order.failure) co_return;
    for (const Diagnostic& warning : job->warnings) order.hear(warning);
    if (job->request.replaces_members && around_.intent.current().withheld_keys)
        order.hear({"W2518", "Members that an unheard peer has added are not known here, and would return with it.",
                    "Remove them by GUID, or give this order again once the peer is back."});
    if (job->request.is_dry_run) co_return;

    const std::function<bool()> is_installed = [&] {
        return job->left || job->pass_has_concluded || order.master() == nullptr;
    };
    co_await order.until(is_installed);
    // Only now is it worth waiting until every device that has failed was tried again.
    if (!job->left || !job->left->empty()) {
        co_await order.await_pings();
        const Order::Review review = [&](Master& master) { order.left = left_of_job(master, *job); };
        co_await order.await_pass(review);
    }
    co_await order.await_disk(StoredItem::orders);
    // Not before, since clients take this answer to mean that no port has the key.
    if (!order.failure && order.left.empty() && !job->was_there && job->request.verb == TenantRequest::Verb::erase)
        order.failure = no_such_tenant(job->request);
}

// The loop first takes in the other orders that have come. Whichever wakes first decides on them all.
Task<> TenantOrders::await_verdict(Order& order, std::shared_ptr<Job> job) {
    if (order.master() == nullptr) co_return;
    job->is_queued = true;
    queue_.push_back(job);
    co_await sleep_for(around_.loop, 0ms);
    if (job->is_queued && order.master() != nullptr) decide_all(*order.master());
    std::erase(queue_, job);
    if (job->refusal) order.failure = job->refusal;
}

void TenantOrders::decide_all(Master& master) {
    std::vector<std::shared_ptr<Job>> jobs = std::exchange(queue_, {});
    around_.intent.revise([&](Intent& intent) {
        for (const auto& job : jobs) {
            job->is_queued = false;
            const bool had_waited = job->awaits_its_key;
            if (const auto decided = decide_on_tenant(master, intent, *job); !decided) job->refusal = decided.error();
            if (had_waited) job->awaits_its_key = false;
            if (intent.withheld_keys && !job->refusal && !job->request.is_dry_run)
                release_keys(intent, job->effect.pkey, job->request);
        }
    });
    for (const auto& job : jobs) {
        if (job->refusal || job->awaits_its_key || job->request.is_dry_run) continue;
        around_.intent.affirm(store::Topic::tenants, records_named_by(*job));
        master.steps().pkeys().after_next_pass([waiting = std::weak_ptr(job), &master] {
            if (const auto still = waiting.lock()) still->left = left_of_job(master, *still);
        });
        master.after_next_pass([job](Pass::Outcome) { job->pass_has_concluded = true; });
    }
}

void TenantOrders::report_news() {
    for (const Diagnostic& warning : around_.intent.take_warnings()) around_.log.report(warning);
    const Intent& intent = around_.intent.current();
    if (std::exchange(reported_version_, intent.version) == intent.version) return;
    std::set<Pkey> earlier = std::exchange(reported_as_suspended_, {});
    for (const Tenant* tenant : suspended_tenants(intent)) {
        reported_as_suspended_.insert(tenant->pkey);
        if (earlier.erase(tenant->pkey) == 0) around_.log.report(suspension_of(*tenant, *intent.config));
    }
    for (const Pkey key : earlier)
        if (const Tenant* tenant = intent.tenants->find(key))
            around_.log.info("The tenant {} is in force again.", tenant->partition().title());
}

void TenantOrders::add_troubles(Master* master, Diagnostics& troubles) const {
    const Intent& intent = around_.intent.current();
    for (const Tenant* tenant : suspended_tenants(intent)) troubles.push_back(suspension_of(*tenant, *intent.config));
    if (const auto crowded = master != nullptr ? crowded_members(*master) : std::nullopt) troubles.push_back(*crowded);
}

}  // namespace weft::sm
