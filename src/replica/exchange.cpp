#include "replica/exchange.hpp"

#include "base/text.hpp"
#include "replica/conflicts.hpp"

namespace weft::replica {
namespace {

using store::Topic;

constexpr std::size_t most_remotes = 64;
constexpr const char* generation_key = "number";

// It began with no record of an earlier run, and yet this journal knows of one.
bool has_lost_its_folder(const store::Journal& journal, const Sender& sender) {
    if (!sender.is_new || !journal.find(Topic::managers, to_string(sender.port))) return false;
    const std::array whole{std::pair(Topic::managers, std::uint64_t{0})};
    return !journal.updates_after(whole).at(0).seen.contains(sender.run);
}

}  // namespace

// Each manager that begins to lead raises it. Of two that do not lead, the one with the higher has the later news.
std::uint64_t Exchange::generation() const {
    return parse_number(journal_.find(Topic::generation, generation_key).value_or("")).value_or(0);
}

void Exchange::set_leading(bool leads) {
    if (std::exchange(leads_, leads) || !leads) return;
    std::uint64_t highest = generation();
    for (const auto& [port, remote] : remotes)
        if (remote.is_on_same_fabric) highest = std::max(highest, remote.sender.generation);
    journal_.apply(Topic::generation, {{generation_key, std::to_string(highest + 1)}});
}

Message Exchange::message_for(Remote* to, bool is_confidential, bool with_observations) {
    const Peers::Standing standing = manager_.standing();
    const Intent& intent = manager_.intent.current();
    const auto trouble = storage_.trouble();
    Message message{{journal_.run(), ++sequence_, manager_.port, standing.node, intent.files->subnet_prefix,
                     standing.state, leads_, is_new_, generation(), intent.inherited.differences,
                     trouble ? trouble->cause : ""}};
    if (to == nullptr) return message;

    to->is_on_same_fabric |= is_on_this_fabric(to->sender.port);
    message.receipt = {to->sender.run, to->is_on_same_fabric, {}, to->stored};
    for (const Topic topic : store::all_topics)
        message.receipt.taken[topic] = journal_.taken_from(to->sender.run, topic);
    if (!to->is_on_same_fabric || to->receipt.run == 0) return message;

    with_observations &= !to->sender.leads && (leads_ || generation() > to->sender.generation);
    if (with_observations) mirrors_.copy_in(standing.node);
    std::vector<std::pair<Topic, std::uint64_t>> wanted;
    for (const auto& [topic, number] : to->receipt.taken)
        if ((is_ordered(topic) || with_observations) && (is_confidential || !traits_of(topic).is_secret))
            wanted.emplace_back(topic, number);
    message.last_order = journal_.last_order();
    message.updates = journal_.updates_after(wanted);
    return message;
}

std::optional<Diagnostic> Exchange::reason_to_refuse(const Sender& sender) const {
    const std::uint64_t prefix = manager_.intent.current().files->subnet_prefix;
    std::string why;
    if (sender.subnet_prefix != prefix)
        why = fmt::format("their prefixes are {:#018x} and {:#018x}", sender.subnet_prefix, prefix);
    else if (sender.port == manager_.port)
        why = fmt::format("both are on a port with the GUID {}", sender.port);
    else if (!remotes.contains(sender.port) && remotes.size() >= most_remotes)
        why = fmt::format("more than {} have called themselves peers", most_remotes);
    else
        return std::nullopt;
    return Diagnostic{"E2507", fmt::format("the two manage different subnets: {}.", why),
                      "Give --peer only the managers of this one's subnet, and all of them the same subnet_prefix."};
}

// Subnets often share the default prefix. So a peer must have been seen as a manager on this one, now or in the past.
bool Exchange::is_on_this_fabric(Guid port) const {
    return journal_.find(Topic::managers, to_string(port)) ||
           std::ranges::count(manager_.standing().managers_on_fabric, port) > 0;
}

Result<Exchange::Taken> Exchange::take(Message message, bool is_confidential) {
    if (const auto refusal = reason_to_refuse(message.sender)) return *refusal;
    Remote& remote = remotes[message.sender.port];
    if (remote.sender.run != message.sender.run)
        remote = {.sender = {.run = message.sender.run, .is_new = has_lost_its_folder(journal_, message.sender)}};
    message.sender.is_new = remote.sender.is_new;
    const bool is_for_this_run = message.receipt.run == journal_.run();
    remote.heard = loop_.now();
    remote.is_confidential = is_confidential;
    remote.is_on_same_fabric = remote.is_on_same_fabric || (is_for_this_run && message.receipt.is_on_same_fabric) ||
                               is_on_this_fabric(message.sender.port);
    if (message.sender.sequence > remote.sender.sequence) {
        remote.sender = message.sender;
        if (is_for_this_run) remote.receipt = message.receipt;
    }
    if (!is_for_this_run || !remote.is_on_same_fabric) return Taken{remote};

    const bool has_all_orders = take_updates(message, is_confidential) && message.last_order != 0;
    manager_.intent.follow_storage();
    const std::uint64_t promised = remote.unstored.empty() ? remote.stored : remote.unstored.back().first;
    if (has_all_orders && message.last_order > promised) {
        // While the disk fails, only the newest is kept in mind.
        if (remote.unstored.size() > 1) remote.unstored.pop_back();
        remote.unstored.emplace_back(message.last_order, journal_.last_order());
    }
    return Taken{remote, has_all_orders};
}

// False if an order's update did not fit.
bool Exchange::take_updates(Message& message, bool is_confidential) {
    using Winner = store::Journal::Winner;
    const Sender& sender = message.sender;
    const bool follows = !leads_ && (sender.leads || sender.generation > generation());
    // The policy that the fabric runs on is not changed by a manager's return.
    const std::pair ours(leads_, generation()), theirs(sender.leads, sender.generation);
    const Winner policy_winner = ours == theirs ? Winner::lesser : ours > theirs ? Winner::ours : Winner::theirs;
    bool fits = true;
    for (store::Update& update : message.updates) {
        const Topic topic = update.topic;
        if ((!is_ordered(topic) && !follows) || (traits_of(topic).is_secret && !is_confidential)) continue;
        const bool is_whole = update.after == 0, is_policy = topic == Topic::policy || topic == Topic::secret_policy;
        const auto taken = journal_.take(sender.run, std::move(update), is_policy ? policy_winner : Winner::lesser);
        if (!taken) {
            fits &= !is_ordered(topic);
            continue;
        }
        mirrors_.copy_out(topic, taken->changes, is_whole);
        record_conflicts(journal_, topic, taken->conflicts, log_);
    }
    return fits;
}

bool Exchange::follow_disk() {
    const std::uint64_t safe = storage_.safe_number();
    bool is_all_stored = true;
    for (auto& [port, remote] : remotes) {
        for (; !remote.unstored.empty() && remote.unstored.front().second <= safe; remote.unstored.pop_front())
            remote.stored = remote.unstored.front().first;
        is_all_stored &= remote.unstored.empty();
    }
    return is_all_stored;
}

bool Exchange::has_taken(const Remote& remote, std::uint64_t number, Peers::Scope scope) const {
    return remote.receipt.run != 0 && std::ranges::all_of(remote.receipt.taken, [&](const auto& entry) {
               return entry.second >= std::min(number, journal_.last(entry.first)) ||
                      (scope == Peers::Scope::orders && !is_ordered(entry.first)) ||
                      (traits_of(entry.first).is_secret && !remote.is_confidential);
           });
}

}  // namespace weft::replica
