#include "intent/intent.hpp"

#include <tuple>

#include "config/load.hpp"
#include "config/partitions/policy.hpp"

namespace weft {
namespace {

bool is_in_doubt(const Intent& intent) {
    return intent.inherited.fault || (intent.files_in_doubt && !intent.inherited.is_confirmed);
}

auto sources_of_config(const Intent& intent) {
    return std::tuple(intent.files, intent.inherited.config, is_in_doubt(intent), intent.withheld_keys, intent.priority,
                      intent.sweeping);
}

std::shared_ptr<const Config> config_of(const Intent& intent) {
    const auto& policy = intent.inherited.config ? intent.inherited.config : intent.files;
    if (!intent.priority && intent.sweeping && !is_in_doubt(intent) && !intent.withheld_keys)
        return with_tenants(policy, intent.tenants);
    Config config = *policy;
    config.withheld_keys = intent.withheld_keys;
    config.priority = intent.priority.value_or(config.priority);
    if (!intent.sweeping) {
        config.sweep_interval = 0s;
        config.sweep_on_trap = false;
    }
    // Without a policy, ports keep the P_Keys that they have.
    if (is_in_doubt(intent) && config.partitions) config.last_partitions = std::exchange(config.partitions, nullptr);
    return with_tenants(std::make_shared<const Config>(std::move(config)), intent.tenants);
}

}  // namespace

IntentKeeper::IntentKeeper(std::shared_ptr<const Config> files, Storage& storage, std::function<void()> revised)
    : tenant_records_(storage.journal()),
      intent_{.files = std::move(files),
              .planned = Shared<PlannedWork>(store::read_planned_work(storage.journal())),
              .jobs = Shared<Jobs>(store::read_jobs(storage.journal())),
              .tenants = tenant_records_.read()},
      storage_(storage),
      revised_(std::move(revised)) {
    intent_.withheld_keys = read_withheld_keys(storage.journal());
    intent_.config = config_of(intent_);
    store_files();
}

void IntentKeeper::revise(const std::function<void(Intent&)>& edit) {
    follow_storage();
    commit(edit, false);
}

// What comes from the journal is not written back: this release may know only a part of a newer peer's record.
void IntentKeeper::commit(const std::function<void(Intent&)>& edit, bool is_from_journal) {
    const Intent before = intent_;
    edit(intent_);
    if (shared_policy_) intent_.inherited = shared_policy_->settle(intent_.files, intent_.files_in_doubt.has_value());
    if (intent_.withheld_keys && before.withheld_keys && *intent_.withheld_keys == *before.withheld_keys)
        intent_.withheld_keys = before.withheld_keys;
    if (intent_.withheld_keys != before.withheld_keys && !is_from_journal)
        write_withheld_keys(storage_.journal(), intent_.withheld_keys.get());
    const bool config_is_new = sources_of_config(intent_) != sources_of_config(before);
    if (*intent_.planned == *before.planned) intent_.planned = before.planned;
    if (!intent_.jobs.shares_with(before.jobs) && *intent_.jobs == *before.jobs) intent_.jobs = before.jobs;
    const bool has_new_jobs = !intent_.jobs.shares_with(before.jobs);
    if (!config_is_new && !has_new_jobs && intent_.planned.shares_with(before.planned) &&
        intent_.tenants == before.tenants)
        return;
    if (config_is_new)
        intent_.config = config_of(intent_);
    else if (const auto& base = before.config->without_tenants; intent_.tenants != before.tenants)
        intent_.config = with_tenants(base ? base : before.config, intent_.tenants);
    ++intent_.version;
    if (!is_from_journal) store::write_planned_work(storage_.journal(), *intent_.planned, *before.planned);
    if (!is_from_journal && has_new_jobs) store::write_jobs(storage_.journal(), *intent_.jobs, *before.jobs);
    tenant_records_.write(intent_.tenants);
    if (intent_.files != before.files) store_files();
    followed_number_ = last_stored_change();
    revised_();
}

void IntentKeeper::affirm(store::Topic topic, const std::vector<std::string>& keys) {
    if (shared_policy_) storage_.journal().affirm(topic, keys);
}

void IntentKeeper::take_files(std::shared_ptr<const Config> files) {
    revise([&files](Intent& intent) {
        if (files->priority != intent.files->priority) intent.priority.reset();
        if (files->sweep_interval != intent.files->sweep_interval || needs_sweeps(*files)) intent.sweeping = true;
        intent.files = std::move(files);
        intent.files_in_doubt.reset();
    });
}

void IntentKeeper::follow_storage() {
    const std::uint64_t number = last_stored_change();
    if (std::exchange(followed_number_, number) == number) return;
    const auto read = [this](Intent& intent) {
        intent.planned.edit() = store::read_planned_work(storage_.journal());
        intent.jobs = Shared(store::read_jobs(storage_.journal(), *intent.jobs));
        intent.tenants = tenant_records_.read();
        intent.withheld_keys = read_withheld_keys(storage_.journal());
    };
    commit(read, true);
}

std::uint64_t IntentKeeper::last_stored_change() const {
    std::uint64_t last = storage_.journal().last(store::Topic::drained_cables);
    // The routes of jobs change often, and are no part of the intent.
    for (const store::Topic topic : store::all_topics)
        if (store::is_ordered(topic) && topic != store::Topic::job_routes)
            last = std::max(last, storage_.journal().last(topic));
    return last;
}

SharedPolicy& IntentKeeper::share_policy(Guid own_port) {
    return shared_policy_.emplace(storage_.journal(), own_port, *intent_.files);
}

// The next start holds its files against these records.
void IntentKeeper::store_files() {
    storage_.save_options(applied_options_text(*intent_.files));
    // Without a file, the record of an earlier policy may be the only sign that the fabric is meant to be partitioned.
    if (intent_.files->partitions) storage_.save_partitions(intent_.files->partitions->text());
}

}  // namespace weft
