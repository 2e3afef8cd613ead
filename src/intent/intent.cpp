#include "intent/intent.hpp"

#include <tuple>

#include "config/load.hpp"
#include "config/partitions/policy.hpp"

namespace weft {
namespace {

auto sources_of_config(const Intent& intent) {
    return std::tuple(intent.files, intent.files_in_doubt.has_value(), intent.priority, intent.sweeping);
}

std::shared_ptr<const Config> config_of(const Intent& intent) {
    if (!intent.priority && intent.sweeping && !intent.files_in_doubt) return intent.files;
    Config config = *intent.files;
    config.priority = intent.priority.value_or(config.priority);
    if (!intent.sweeping) {
        config.sweep_interval = 0s;
        config.sweep_on_trap = false;
    }
    // Without a policy, ports keep the P_Keys that they have.
    if (intent.files_in_doubt && config.partitions) config.last_partitions = std::exchange(config.partitions, nullptr);
    return std::make_shared<const Config>(std::move(config));
}

}  // namespace

IntentKeeper::IntentKeeper(std::shared_ptr<const Config> files, Storage& storage, std::function<void()> revised)
    : intent_{.files = files, .drains = storage.drains_and_cables(), .config = std::move(files)},
      storage_(storage),
      revised_(std::move(revised)) {
    store_files();
}

void IntentKeeper::revise(const std::function<void(Intent&)>& edit) {
    follow_storage();
    const Intent before = intent_;
    edit(intent_);
    const bool config_is_new = sources_of_config(intent_) != sources_of_config(before);
    if (!config_is_new && intent_.drains == before.drains) return;
    if (config_is_new) intent_.config = config_of(intent_);
    ++intent_.version;
    if (intent_.drains != before.drains) storage_.save_drains(intent_.drains);
    if (intent_.files != before.files) store_files();
    followed_number_ = storage_.journal().last_order();
    revised_();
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
    const std::uint64_t number = storage_.journal().last_order();
    if (std::exchange(followed_number_, number) == number) return;
    revise([this](Intent& intent) { intent.drains = storage_.drains_and_cables(); });
}

// The next start holds its files against these records.
void IntentKeeper::store_files() {
    storage_.save_options(applied_options_text(*intent_.files));
    // Without a file, the record of an earlier policy may be the only sign that the fabric is meant to be partitioned.
    if (intent_.files->partitions) storage_.save_partitions(intent_.files->partitions->text());
}

}  // namespace weft
