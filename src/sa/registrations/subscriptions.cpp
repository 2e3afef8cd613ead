#include "sa/registrations/subscriptions.hpp"

#include <algorithm>

#include "sa/policy.hpp"

namespace weft::sa {
namespace {

using wire::InformInfo;
using wire::Status;
using wire::TrapNumber;

// Enough for every port of the largest subnet to come up at once.
constexpr std::size_t most_events = 65'536;

// Reports go out in rounds of limited work, so that queries are served in between. To test a subscription against an
// event is one unit of work.
constexpr Duration round_interval = 5ms;
constexpr std::size_t work_per_round = 32'768;
constexpr std::size_t work_per_report = 256;

constexpr unsigned report_retries = 3;
constexpr std::uint32_t class_manager = 4;

bool is_security_trap(unsigned number) {
    return number >= static_cast<unsigned>(TrapNumber::bad_m_key) &&
           number <= static_cast<unsigned>(TrapNumber::bad_p_key_at_switch);
}

// The time that the subscriber says it needs, within reason.
std::chrono::milliseconds timeout_of(const InformInfo& info) {
    return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(4096ns * (std::int64_t{1} << info.response_time)),
                      200ms, 2000ms);
}

// The P_Key index for a Report. The one that was stored with the subscription may be from another manager's table, or
// of a partition that has gone since.
std::uint16_t usable_pkey_index(const Snapshot& snapshot, AnyPort subscriber, std::uint16_t stored) {
    const Pkeys own = pkeys_of(snapshot, snapshot.own_port);
    if (stored < own.size() && can_talk(own.subspan(stored, 1), pkeys_of(snapshot, subscriber))) return stored;
    return std::ranges::find(own, default_pkey) - own.begin();
}

}  // namespace

Status Subscriptions::change(Query& query) {
    const auto asked = query.wanted<InformInfo>();
    if (asked.generic > 1 || asked.subscribe > 1) return wire::sa_status::invalid_request;
    const Address& from = query.request().from;
    store::Subscription subscription{.port = query.caller_guid(),
                                     .info = asked,
                                     .pkey_index = from.pkey_index,
                                     .sl = from.sl,
                                     .trusted = query.trusted(),
                                     .global = from.global ? from.global->gid : Gid{}};
    // Reports go to the queue pair that subscribed. Only a request to unsubscribe may name another than its own.
    if (asked.subscribe != 0 || asked.queue_pair == 0) subscription.info.queue_pair = from.queue_pair;
    subscription.info.subscribe = 1;

    const std::vector<InformInfo> held = held_by(subscription.port);
    const bool is_held = std::ranges::find(held, subscription.info) != held.end();
    if (asked.subscribe == 0) {
        if (!is_held) return wire::sa_status::invalid_request;
        remove_if(subscription.port, [&](const Entry& entry) { return entry.subscription.info == subscription.info; });
    } else {
        if (asked.generic != 0 && is_security_trap(asked.number) && !query.trusted())
            return wire::sa_status::invalid_request;
        if (const unsigned quota = state_.config().subscriptions_per_port; !is_held && held.size() >= quota)
            return state_.over_quota(query.caller(), quota, "subscription", "sa_subscriptions_per_port");
        add(subscription, state_.loop.now());
    }
    query.add(asked);
    return Status::ok;
}

std::vector<InformInfo> Subscriptions::held_by(Guid port) const {
    std::vector<InformInfo> held;
    if (const auto found = subscribers_.find(port); found != subscribers_.end())
        for (const auto& [queue_pair, subscriber] : found->second)
            for (const Entry& entry : subscriber.entries) held.push_back(entry.subscription.info);
    return held;
}

void Subscriptions::add(const store::Subscription& subscription, Instant renewed) {
    std::vector<Entry>& entries =
        subscribers_[subscription.port]
            .try_emplace(subscription.info.queue_pair, Subscriber{.next_event = end_of_events()})
            .first->second.entries;
    const auto is_same = [&](const Entry& entry) { return entry.subscription.info == subscription.info; };
    const auto same = std::ranges::find_if(entries, is_same);
    (same != entries.end() ? *same : entries.emplace_back()) = {subscription, renewed};
    state_.keep(subscription);
}

void Subscriptions::remove_if(Guid port, const std::function<bool(const Entry&)>& is_over) {
    const auto found = subscribers_.find(port);
    if (found == subscribers_.end()) return;
    for (auto& [queue_pair, subscriber] : found->second) {
        for (std::size_t index = subscriber.entries.size(); index-- > 0;) {
            if (!is_over(subscriber.entries[index])) continue;
            state_.drop(subscriber.entries[index].subscription);
            subscriber.entries.erase(subscriber.entries.begin() + index);
            if (index < subscriber.next_subscription) --subscriber.next_subscription;
        }
    }
    std::erase_if(found->second, [](const auto& each) { return each.second.entries.empty(); });
    if (found->second.empty()) subscribers_.erase(found);
}

Status Subscriptions::list(Query& query) const {
    query.scan(subscribers_, [this, &query](const Subscribers& of_port) {
        std::uint16_t index = 0;
        for (const auto& [queue_pair, subscriber] : of_port) {
            for (const auto& [subscription, renewed] : subscriber.entries) {
                if (!query.may_see(any_port_with(query.snapshot(), subscription.port))) return;
                wire::InformInfoRecord record{state_.gid_of(subscription.port), index++, subscription.info};
                if (!query.trusted()) record.info.queue_pair = 0;
                query.offer(record);
            }
        }
    });
    return Status::ok;
}

void Subscriptions::announce(TrapNumber number, const Gid& subject, Pkeys audience, Lid subject_lid) {
    if (subscribers_.empty()) return;
    const Topology& topology = state_.topology();
    const EndPort& own = topology[state_.snapshot->own_port];
    wire::Notice notice{.generic = true,
                        .type = wire::NoticeType::subnet_management,
                        .producer = class_manager,
                        .number = number,
                        .issuer = own.lid};
    wire::encode(wire::GidDetails{subject}, notice.details);
    const EndPortId port = subject.is_multicast() ? EndPortId{} : topology.find_end_port(subject.guid);
    if (subject_lid == Lid{}) subject_lid = port ? topology[port].lid : own.lid;
    post({{notice, state_.gid_of(own.guid)}, subject, subject_lid, {audience.begin(), audience.end()}});
}

void Subscriptions::forward(const wire::Notice& notice) {
    const EndPortId issuer = port_at(state_.topology(), notice.issuer);
    if (subscribers_.empty() || !issuer) return;
    const Gid gid = state_.gid_of(state_.topology()[issuer].guid);
    const Pkeys audience = pkeys_of(*state_.snapshot, issuer);
    post({{notice, gid}, gid, notice.issuer, {audience.begin(), audience.end()}});
}

void Subscriptions::post(Event event) {
    if (events_.size() == most_events) {
        events_.pop_front();
        ++first_event_;
    }
    events_.push_back(std::move(event));
    if (!pacer_.running()) pacer_.start_after(0ms);
}

bool Subscriptions::concerns(const Event& event, const store::Subscription& subscription) {
    const InformInfo& wanted = subscription.info;
    const wire::Notice& notice = event.issued.notice;
    const auto number = static_cast<unsigned>(notice.number);
    const auto is = [](unsigned asked, unsigned any, unsigned actual) { return asked == any || asked == actual; };
    if ((wanted.generic != 0) != notice.generic || !is(wanted.number, 0xFFFF, number) ||
        !is(wanted.type, 0xFFFF, static_cast<unsigned>(notice.type)) ||
        !is(wanted.producer, 0xFF'FFFF, notice.producer))
        return false;
    if (notice.generic && is_security_trap(number) && !subscription.trusted) return false;

    if (wanted.gid != Gid{}) return wanted.gid == event.subject || wanted.gid == event.issued.issuer;
    const auto in_range = [&](Lid lid) {
        return lid >= wanted.first_lid && lid <= std::max(wanted.first_lid, wanted.last_lid);
    };
    return wanted.first_lid == permissive_lid || in_range(event.subject_lid) || in_range(notice.issuer);
}

void Subscriptions::send_round() {
    std::size_t work = 0;
    std::uint64_t oldest_needed = end_of_events();
    auto next = subscribers_.lower_bound(next_served_);
    for (std::size_t left = subscribers_.size(); left > 0; --left, ++next) {
        if (next == subscribers_.end()) next = subscribers_.begin();
        if (work < work_per_round) next_served_ = Guid{next->first.value() + 1};
        for (auto& [queue_pair, subscriber] : next->second) {
            if (work < work_per_round) work += advance(next->first, subscriber);
            oldest_needed = std::min(oldest_needed, subscriber.next_event);
        }
    }
    for (; first_event_ < oldest_needed; ++first_event_) events_.pop_front();
    if (!events_.empty()) pacer_.start_after(round_interval);
}

std::size_t Subscriptions::advance(Guid port, Subscriber& subscriber) {
    if (subscriber.next_event < first_event_) {
        subscriber.next_event = first_event_;
        subscriber.next_subscription = 0;
    }
    const AnyPort holder = any_port_with(*state_.snapshot, port);
    if (!holder || state_.loop.now() < subscriber.awaits_until) return 0;

    std::size_t work = 0;
    for (; subscriber.next_event < end_of_events() && work < work_per_round; ++subscriber.next_event) {
        const Event& event = events_[subscriber.next_event - first_event_];
        while (subscriber.next_subscription < subscriber.entries.size()) {
            const store::Subscription& subscription = subscriber.entries[subscriber.next_subscription++].subscription;
            ++work;
            if (concerns(event, subscription) && (subscription.trusted || event.subject.guid == port ||
                                                  can_talk(pkeys_of(*state_.snapshot, holder), event.audience))) {
                report(event, subscription, holder, subscriber);
                return work + work_per_report;
            }
        }
        subscriber.next_subscription = 0;
    }
    return work;
}

void Subscriptions::report(const Event& event, const store::Subscription& subscription, AnyPort port,
                           Subscriber& subscriber) {
    wire::SaHeader header;
    header.mad.method = wire::Method::report;
    header.mad.transaction = subscriber.awaited = ++transactions_;
    const Snapshot& snapshot = *state_.snapshot;
    Address to{.lid = lid_of(state_.topology(), port),
               .queue_pair = subscription.info.queue_pair,
               .sl = routed_sl(snapshot, snapshot.own_port, port.physical, subscription.sl),
               .pkey_index = usable_pkey_index(snapshot, port, subscription.pkey_index)};
    // Without a GRH, a Report to a shared LID would go to the port that holds it.
    if (port.is_virtual())
        to.global =
            GlobalRoute{.gid = state_.gid_of(subscription.port), .hop_limit = snapshot.config->virtual_ports.hop_limit};
    else if (subscription.global != Gid{})
        to.global = GlobalRoute{.gid = subscription.global, .hop_limit = 1};

    const RetryPolicy retry_policy{timeout_of(subscription.info), report_retries};
    subscriber.awaits_until = state_.loop.now() + retry_policy.timeout * (report_retries + 1);
    transport_.send(to, wire::sa_mad(header, event.issued), retry_policy);
}

void Subscriptions::report_ended(AnyPort subscriber, std::uint64_t transaction) {
    const auto found = subscriber ? subscribers_.find(guid_of(state_.topology(), subscriber)) : subscribers_.end();
    if (found == subscribers_.end()) return;
    for (auto& [queue_pair, waiting] : found->second) {
        if (waiting.awaited != static_cast<std::uint32_t>(transaction)) continue;
        waiting.awaits_until = {};
        advance(found->first, waiting);
        return;
    }
}

void Subscriptions::drop_events() {
    first_event_ = end_of_events();
    events_.clear();
    pacer_.cancel();
}

void Subscriptions::forget(Guid port) {
    remove_if(port, [](const Entry&) { return true; });
}

void Subscriptions::drop_unrenewed(Guid port, Instant asked) {
    remove_if(port, [asked](const Entry& entry) { return entry.renewed < asked; });
}

bool Subscriptions::restore(const store::Subscription& saved) {
    const AnyPort port = any_port_with(*state_.snapshot, saved.port);
    if (!port || (port.is_virtual() && saved.trusted)) return false;
    add(saved, never_renewed);
    return true;
}

void Subscriptions::save_to(store::Registrations& all) const {
    for (const auto& [port, of_port] : subscribers_)
        for (const auto& [queue_pair, subscriber] : of_port)
            for (const Entry& entry : subscriber.entries) all.emplace_back(entry.subscription);
}

}  // namespace weft::sa
