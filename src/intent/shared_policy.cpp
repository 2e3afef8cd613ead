#include "intent/shared_policy.hpp"

#include "config/partitions/chosen_keys.hpp"
#include "intent/tenant_records.hpp"
#include "store/packing.hpp"

namespace weft {
namespace {

using store::Topic;

constexpr const char* in_force_key = "in force";

// The secrets are a record of their own, since they may not reach a peer. The id says which policy they belong to.
struct PolicyRecord {
    std::string id;
    PortablePolicy::Texts settings, paths, files;
    std::string partitions;
    MSGPACK_DEFINE(id, settings, paths, files, partitions)

    [[nodiscard]] PortablePolicy with(PortablePolicy::Texts secrets) const {
        return {settings, std::move(secrets), paths, files, partitions};
    }
};

struct SecretsRecord {
    std::string id;
    PortablePolicy::Texts secrets;
    MSGPACK_DEFINE(id, secrets)
};

}  // namespace

// The topic `managers` has, for each manager, the id of the policy in force if its files last meant the same.
SharedPolicy::SharedPolicy(store::Journal& journal, Guid port, const Config& files)
    : journal_(journal), own_key_(to_string(port)), id_at_start_(journal.find(Topic::managers, own_key_).value_or("")) {
    const PortablePolicy own = portable_policy_of(files);
    const auto version = in_force(own);
    if (version && version->id == id_at_start_ && !differences(own, version->policy).empty())
        wish_ = Wish::edited_while_stopped;
}

void SharedPolicy::note_run_alone(store::Journal& journal, Guid port) {
    if (const auto record = store::unpack<PolicyRecord>(journal.find(Topic::policy, in_force_key).value_or("")))
        journal.apply(Topic::managers, {{to_string(port), record->id}});
}

void SharedPolicy::drop_wish(bool stands_by) {
    if (wish_ == Wish::edited_while_stopped) journal_.apply(Topic::managers, {{own_key_, ""}});
    if (wish_ == Wish::edited_while_stopped || stands_by) wish_ = Wish::none;
}

std::uint64_t SharedPolicy::last_change() const {
    return std::max(journal_.last(Topic::policy), journal_.last(Topic::secret_policy));
}

std::optional<SharedPolicy::Version> SharedPolicy::in_force(const PortablePolicy& own) const {
    const auto record = store::unpack<PolicyRecord>(journal_.find(Topic::policy, in_force_key).value_or(""));
    if (!record) return std::nullopt;
    const auto keys = store::unpack<SecretsRecord>(journal_.find(Topic::secret_policy, in_force_key).value_or(""));
    return Version{record->id, record->with(keys && keys->id == record->id ? keys->secrets : own.secrets)};
}

void SharedPolicy::enforce(const Config& files, const std::optional<Version>& before) {
    // Partitions that name no P_Key keep those that the last master chose for them.
    const ChosenKeys chosen = before ? split_policy_text(before->policy.partitions).chosen : ChosenKeys{};
    const PortablePolicy policy = portable_policy_of(
        files.partitions && !chosen.empty() ? with_chosen_keys(files, chosen, *read_tenants(journal_)) : files);
    // Even the same policy is written anew, so that it counts against one that another manager was given meanwhile.
    const std::string id = fmt::format("{:016x}.{}", journal_.run(), journal_.last());
    journal_.apply(Topic::secret_policy, {{in_force_key, store::pack(SecretsRecord{id, policy.secrets})}});
    const PolicyRecord record{id, policy.settings, policy.paths, policy.files, policy.partitions};
    journal_.apply(Topic::policy, {{in_force_key, store::pack(record)}});
}

const Inheritance& SharedPolicy::settle(const std::shared_ptr<const Config>& files, bool files_are_in_doubt) {
    const bool may_enforce = leads_ && !files_are_in_doubt && (wish_ != Wish::none || settled_number_ == 0);
    const bool is_as_before = !may_enforce && files == settled_files_ && last_change() == settled_number_;
    if (is_as_before && on_disk_ == settled_on_disk_) return inheritance_;
    if (files != settled_files_) on_disk_ = nullptr;
    settled_on_disk_ = on_disk_;

    const PortablePolicy own = portable_policy_of(*files);
    std::optional<Version> version = in_force(own);
    if (may_enforce) {
        if (!version || wish_ == Wish::reloaded || (wish_ == Wish::edited_while_stopped && version->id == id_at_start_))
            enforce(*files, version);
        wish_ = Wish::none;
        version = in_force(own);
    }
    settled_files_ = files;
    settled_number_ = version ? last_change() : 0;

    const auto inherited_before = inheritance_.config;
    inheritance_ = {.is_confirmed = version.has_value(),
                    .differences = version ? differences(own, version->policy) : std::vector<std::string>{}};
    const bool has_other_keys =
        version && files->partitions &&
        split_policy_text(own.partitions).chosen != split_policy_text(version->policy.partitions).chosen;
    if (version && (has_other_keys || !inheritance_.differences.empty())) {
        if (is_as_before && inherited_before)
            inheritance_.config = inherited_before;
        else if (auto config = with_policy(*files, version->policy))
            inheritance_.config = std::make_shared<const Config>(*std::move(config));
        else
            inheritance_.fault = config.error();
    }
    if (version && on_disk_) inheritance_.differences = differences(portable_policy_of(*on_disk_), version->policy);
    // A manager that leads on another's policy must not take its own files for newer at its next start.
    const bool is_same = version && inheritance_.differences.empty();
    if (is_same || leads_ || !journal_.find(Topic::managers, own_key_))
        journal_.apply(Topic::managers, {{own_key_, is_same ? version->id : ""}});
    return inheritance_;
}

std::vector<std::string> SharedPolicy::differences_between(const std::string& one, const std::string& other) {
    const auto policy_in = [](const std::string& value) {
        return store::unpack<PolicyRecord>(value).value_or(PolicyRecord{}).with({});
    };
    return differences(policy_in(one), policy_in(other));
}

}  // namespace weft
