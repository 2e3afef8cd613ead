#include "replica/replica.hpp"

#include "base/alarm.hpp"

namespace weft::replica {
namespace {

constexpr Duration heartbeat = 200ms;
// A refusal may be a wrong token, and failed logins are limited.
constexpr Duration pause_after_refusal = 10s;
constexpr Duration poll_interval = 500us;
// Two managers that have not met need this many calls before one has the other's orders.
constexpr unsigned calls_to_meet = 3;
// A peer that answers but does not store is given up on when its disk would be.
constexpr Duration longest_wait_for_standby = 6s;
constexpr Duration longest_catching_up = 2s;
// If nobody else has led meanwhile, a peer is unlikely to know more, and a dead host must not delay a restart.
constexpr Duration longest_catching_up_after_restart = 300ms;
constexpr Duration look_at_files_interval = 2s;

}  // namespace

Replica::Replica(EventLoop& loop, Storage& storage, Setup setup, const Log& log)
    : loop_(loop),
      storage_(storage),
      log_(log),
      mirrors_(storage, setup.events),
      look_at_files_(std::move(setup.look_at_files)) {
    for (std::unique_ptr<Link>& link : setup.links) peers_.push_back({.link = std::move(link), .was_well = loop.now()});
}

void Replica::start(const OwnManager& manager) {
    manager_.emplace(manager);
    exchange_ = std::make_unique<Exchange>(loop_, storage_, mirrors_, manager, log_);
    manager_->intent.share_policy(manager_->port);
    manager_->intent.revise([](Intent&) {});
    wakeup_.signal();
}

Remote* Replica::remote_of(const Peer& peer) const { return peer.port ? &exchange_->remotes.at(peer.port) : nullptr; }

void Replica::call_those_due() {
    if (!exchange_) return;
    const Instant now = loop_.now();
    const bool awaits_disk = !exchange_->follow_disk() && !storage_.trouble();
    const std::uint64_t last_order = storage_.journal().last_order();
    const wire::SmState state = manager_->standing().state;
    Instant next = now + (awaits_disk ? poll_interval : heartbeat);
    for (Peer& peer : peers_) {
        if (peer.is_asking || peer.is_this_manager) continue;
        const Remote* remote = remote_of(peer);
        const std::tuple news{last_order, remote != nullptr && remote->sender.leads ? remote->stored : 0, state};
        if (now >= peer.next_call || (!peer.failure && news != peer.told)) {
            peer.told = news;
            call(peer);
        } else {
            next = std::min(next, peer.next_call);
        }
    }
    timer_.start_at(next);
    notice_changes();
    if (exchange_->leads() && manager_->intent.current().withheld_keys) review_withheld_keys();
    // A master's files are expected to be edited before a reload, and are looked at only if they differ already.
    if (now < next_look_at_files_ || (exchange_->leads() && manager_->intent.current().inherited.differences.empty()))
        return;
    next_look_at_files_ = now + look_at_files_interval;
    if (look_at_files_) look_at_files_();
}

void Replica::review_withheld_keys() {
    WithheldKeys withheld = *manager_->intent.current().withheld_keys;
    if (withheld.is_final) return;
    // A peer that has lost its cache folder cannot say what it had revoked.
    withheld.is_final = !withheld.keys.empty() && std::ranges::any_of(exchange_->remotes, [](const auto& one) {
        return one.second.sender.is_new;
    });
    if (!withheld.is_final && !has_heard_all_since(last_catching_up_)) return;
    if (!withheld.is_final) log_.info("Every peer has been heard, so no order is missing, and no P_Key is withheld.");
    manager_->intent.revise([&withheld](Intent& intent) {
        intent.withheld_keys = withheld.is_final ? std::make_shared<const WithheldKeys>(withheld) : nullptr;
    });
}

void Replica::call(Peer& peer) {
    const Instant now = loop_.now();
    peer.is_asking = true;
    peer.next_call = now + heartbeat;
    // After a failure it may have restarted, and what we hold ready for it would be packed in vain.
    Remote* remote = peer.failure ? nullptr : remote_of(peer);
    peer.link->send(
        exchange_->message_for(remote, peer.link->is_confidential(), true), [this, &peer, now](Result<Message> reply) {
            inbox_.post(
                [this, &peer, now, answer = std::move(reply)]() mutable { take_reply(peer, now, std::move(answer)); });
        });
}

void Replica::call_all_now() {
    for (Peer& peer : peers_) peer.next_call = std::min(peer.next_call, loop_.now());
    wakeup_.signal();
}

void Replica::take_reply(Peer& peer, Instant asked, Result<Message> reply) {
    peer.is_asking = false;
    peer.is_this_manager = reply && reply->sender.run == storage_.journal().run();
    if (peer.is_this_manager) return;
    const bool leads = reply && reply->sender.leads;
    const auto taken = reply ? exchange_->take(*std::move(reply), peer.link->is_confidential())
                             : Result<Exchange::Taken>(reply.error());
    peer.failure = taken ? std::nullopt : std::optional(taken.error());
    if (taken) peer.port = taken->from.sender.port;
    if (!taken) {
        peer.introductions = 0;
        if (taken.error().code != no_answer) peer.next_call = loop_.now() + pause_after_refusal;
        peer.tried = asked;
    } else if (taken->has_all_orders) {
        peer.introductions = 0;
        peer.tried = peer.caught_up = asked;
        peer.led_when_caught_up = leads;
    } else if (++peer.introductions <= calls_to_meet) {
        peer.next_call = loop_.now();
    } else {
        peer.tried = asked;
    }
    if (peer.tried < wants_news_since_ && wants_news_since_ != Instant::max()) peer.next_call = loop_.now();
    call_those_due();
}

void Replica::answer(Message request, bool is_confidential, Link::Reader reply) {
    inbox_.post([this, message = std::move(request), is_confidential, reader = std::move(reply)]() mutable {
        reader(reply_to(std::move(message), is_confidential));
    });
}

Result<Message> Replica::reply_to(Message request, bool is_confidential) {
    if (!exchange_) return Diagnostic{no_answer, "it is starting.", "Wait a moment."};
    // Every manager may be given the same list of peers, and so learns here which of them is itself.
    if (request.sender.run == storage_.journal().run()) return exchange_->message_for(nullptr, false, false);
    const auto known = exchange_->remotes.find(request.sender.port);
    const bool is_new = known == exchange_->remotes.end() || known->second.sender.run != request.sender.run;
    const auto taken = exchange_->take(std::move(request), is_confidential);
    if (!taken) return taken.error();
    exchange_->follow_disk();
    is_new ? call_all_now() : wakeup_.signal();
    // Observations may be large, and so go one way only: with the leader's own calls, while those get through.
    const bool is_called = std::ranges::any_of(
        peers_, [&](const Peer& peer) { return peer.port == taken->from.sender.port && (is_new || !peer.failure); });
    return exchange_->message_for(&taken->from, is_confidential, !(exchange_->leads() && is_called));
}

bool Replica::has_heard_all_since(Instant since) const {
    return std::ranges::all_of(peers_,
                               [&](const Peer& peer) { return peer.is_this_manager || peer.caught_up >= since; });
}

Task<bool> Replica::catch_up(LastMaster last) {
    last_catching_up_ = loop_.now();
    const auto was_in_step = [&last](const Peer& peer) {
        return last.port && peer.port == last.port && peer.led_when_caught_up && last.gone_by < peer.caught_up + lease;
    };
    if (std::ranges::any_of(peers_, was_in_step)) co_return true;

    const Instant began = wants_news_since_ = loop_.now();
    const Instant limit = began + (last.was_this_one ? longest_catching_up_after_restart : longest_catching_up);
    const auto is_awaited = [began](const Peer& peer) { return !peer.is_this_manager && peer.tried < began; };
    for (Peer& peer : peers_) peer.introductions = 0;
    call_all_now();
    while (std::ranges::any_of(peers_, is_awaited) && loop_.now() < limit) co_await sleep_for(loop_, 1ms);
    wants_news_since_ = Instant::max();
    co_return has_heard_all_since(began);
}

void Replica::begin_to_lead() { set_leading(true); }

void Replica::stop_leading() { set_leading(false); }

void Replica::set_leading(bool leads) {
    exchange_->set_leading(leads);
    manager_->intent.shared_policy()->set_leading(leads);
    if (leads) manager_->intent.revise([](Intent&) {});
    call_all_now();
}

bool Replica::is_in_step(const Remote& remote) const {
    return remote.is_on_same_fabric && exchange_->is_in_reach(remote) &&
           (!exchange_->leads() || remote.sender.leads || exchange_->has_taken(remote, 1, Scope::everything));
}

bool Replica::is_ready(Guid port) const {
    if (const auto found = exchange_->remotes.find(port); found != exchange_->remotes.end())
        return is_in_step(found->second);
    // It is no peer of ours, unless it is one that has not answered yet.
    return std::ranges::all_of(peers_, [](const Peer& peer) { return peer.is_this_manager || peer.port; });
}

Task<Diagnostics> Replica::await_standbys(Scope scope) {
    const bool wants_all = scope == Scope::everything && exchange_->leads();
    if (wants_all) mirrors_.copy_in(manager_->standing().node);
    const std::uint64_t last = storage_.journal().last(), last_order = storage_.journal().last_order();
    const auto is_awaited = [&](const auto& entry) {
        const Remote& remote = entry.second;
        if (!remote.is_on_same_fabric || !exchange_->is_in_reach(remote)) return false;
        // One that cannot store must at least hold the orders, since it may take over.
        const bool has_orders = remote.sender.disk_trouble.empty()
                                    ? remote.receipt.stored >= last_order
                                    : exchange_->has_taken(remote, last_order, Scope::orders);
        return !has_orders || (wants_all && !remote.sender.leads && !exchange_->has_taken(remote, last, scope));
    };
    const Instant limit = loop_.now() + longest_wait_for_standby;
    while (std::ranges::any_of(exchange_->remotes, is_awaited) && loop_.now() < limit) {
        if (wants_all) call_all_now();
        co_await sleep_for(loop_, wants_all ? 10 * poll_interval : poll_interval);
    }

    Diagnostics warnings;
    for (const Peer& peer : peers_) {
        const Remote* remote = remote_of(peer);
        if (peer.is_this_manager || (remote != nullptr && remote->receipt.stored >= last_order)) continue;
        const auto trouble = trouble_with(peer);
        warnings.push_back({"W2509",
                            fmt::format("The standby may not have this. {}",
                                        trouble ? trouble->cause : peer.link->url() + " is slow to store it."),
                            "It gets all that it lacks once it can. Until then, this manager may have the only copy."});
    }
    co_return warnings;
}

}  // namespace weft::replica
