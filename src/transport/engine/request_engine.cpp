#include "transport/engine/request_engine.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// A packet this old is in no buffer any more: it is lost, or its device is still working on it.
constexpr Duration overdue_after = 20ms;
// The kernel reports most timeouts itself. The engine's own deadline is this much later, and catches the rest.
constexpr Duration kernel_grace = 20ms;
// If more requests than this are late at once, this host has stalled, and copies would not help.
constexpr unsigned copies_per_tick = 8;
// A tick that is this late shows a stall too. The answers are then likely to be waiting in the mailbox.
constexpr Duration longest_tick_delay = 5ms;

}  // namespace

std::string to_string(const Failure& failure) {
    switch (failure.kind) {
        case Failure::Kind::none: return "answers";
        case Failure::Kind::silence: return "does not answer";
        case Failure::Kind::nonsense: return "answers with nonsense";
        case Failure::Kind::no_route: return "cannot be reached";
        case Failure::Kind::refusal: break;
    }
    return fmt::format("refuses with status {:#06x}", static_cast<unsigned>(failure.status));
}

MadRequest::~MadRequest() {
    if (waiter_) engine_.withdraw(*this);
}

void MadRequest::await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = waiter;
    engine_.submit(*this);
}

RequestEngine::RequestEngine(EventLoop& loop, Transport& transport, Pacing& pacing, const Settings& settings)
    : loop_(loop), transport_(transport), pacing_(pacing), sequence_(settings.first_sequence), ticker_(loop, [this] {
          tick();
      }) {
    adjust(settings);
    for (unsigned slot = most_in_flight; slot-- > 0;) free_slots_.push_back(slot);
}

void RequestEngine::adjust(const Settings& settings) {
    settings_ = settings;
    settings_.device_window = std::max(settings.device_window, 1U);
    settings_.retries = std::min(settings.retries, 200U);
    pacing_.configure(settings_.window, settings_.timeout);
}

void RequestEngine::submit(MadRequest& request) {
    Device& device = devices_[request.subject_.device];
    if (device.admitted < settings_.device_window) {
        ++device.admitted;
        admit(request);
        send_what_fits();
        return;
    }
    if (device.waiting == nullptr) {
        if (spare_backlogs_.empty()) spare_backlogs_.push_back(&backlogs_.emplace_back());
        device.waiting = spare_backlogs_.back();
        spare_backlogs_.pop_back();
    }
    device.waiting->push(request);
}

void RequestEngine::admit(MadRequest& request) {
    request.admitted_ = true;
    (request.effort_ == Effort::background ? background_ : urgent_).push(request);
}

// Sends nothing, since it may be called while the owner of other requests is half destroyed. The next tick does that.
void RequestEngine::withdraw(MadRequest& request) {
    request.leave_queue();
    free_slot(request);
    if (!std::exchange(request.admitted_, false)) return;

    const auto found = devices_.find(request.subject_.device);
    Device& device = found->second;
    if (MadRequest* next = device.waiting != nullptr ? device.waiting->pop() : nullptr) {
        admit(*next);
    } else if (--device.admitted == 0) {
        if (device.waiting != nullptr) spare_backlogs_.push_back(device.waiting);
        devices_.erase(found);
    }
}

void RequestEngine::send_what_fits() {
    while (pacing_.has_room(in_flight_) && !free_slots_.empty()) {
        MadRequest* next = urgent_.pop();
        if (next == nullptr && pacing_.has_room_to_spare()) next = background_.pop();
        if (next == nullptr) {
            pacing_.ran_out_of_requests(in_flight_);
            break;
        }
        if (next->tries_ == 0 && pacing_.holds_back(next->subject_, next->is_set_))
            held_back_.push(*next);
        else
            send(*next);
    }
    if (ticker_.running() || devices_.empty()) return;
    tick_due_ = loop_.now() + pacing_.tick_interval();
    ticker_.start_at(tick_due_);
}

void RequestEngine::send(MadRequest& request) {
    auto packet = request.packet(false);
    if (!packet) {
        // It fails in the next tick: to resume its coroutine here would re-enter the code that is submitting.
        unroutable_.push(request);
        ticker_.start_after({});
        return;
    }

    request.slot_ = free_slots_.back();
    free_slots_.pop_back();
    const auto timeout = settings_.timeout + (settings_.timeout * request.tries_++ / 4);
    const Instant now = loop_.now();
    if (request.tries_ == 1) request.first_sent_ = now;
    Slot& slot = slots_[*request.slot_];
    slot = {.request = &request, .sent = now, .deadline = now + timeout + kernel_grace};
    ++in_flight_.all;
    ++in_flight_.on_time;
    slot.transaction = transmit(request, *packet, timeout);
}

// One lost packet should not cost a whole timeout, so a late first try may be sent again, and any answer will do.
// The other packets of a Set may take effect after that, so the Pacing hears of them, and holds back the next Set.
bool RequestEngine::send_copy(Slot& slot, Instant now) {
    MadRequest& request = *slot.request;
    const bool may_be_copied =
        request.is_set_ ? request.effort_ == Effort::eager : request.effort_ != Effort::background;
    if (!may_be_copied || slot.copy_count == most_copies || request.tries_ > 1 || settings_.retries == 0 ||
        !pacing_.wants_copy(request.subject_.device, now - slot.sent, slot.copy_count) ||
        (slot.copy_count + 2) * devices_.at(request.subject_.device).admitted > settings_.device_window)
        return false;
    auto packet = request.packet(true);
    if (packet) slot.copies[slot.copy_count++] = transmit(request, *packet, settings_.timeout);
    return packet.has_value();
}

// Every packet has a transaction id of its own, since the kernel refuses one for which it still awaits a response.
std::uint32_t RequestEngine::transmit(const MadRequest& request, MadRequest::Packet& packet,
                                      std::chrono::milliseconds timeout) {
    constexpr unsigned lower_half_of_transaction = 96;  // in bits; the upper half is the kernel's
    const std::uint32_t transaction = ++sequence_ << 8 | *request.slot_;
    wire::write_bits(packet.mad.data(), lower_half_of_transaction, 32, transaction);
    ++counters_.sent;
    counters_.sets += request.is_set_;
    // A packet that the transport refuses is left to time out, so that its retries are spaced.
    if (transport_.send(packet.to, packet.mad, {.timeout = timeout}))
        pacing_.sent(transaction, loop_.now() + timeout + kernel_grace);
    return transaction;
}

void RequestEngine::free_slot(MadRequest& request) {
    if (!request.slot_) return;
    Slot& slot = slots_[*request.slot_];
    --in_flight_.all;
    if (!slot.overdue) --in_flight_.on_time;
    if (request.is_set_) {
        pacing_.let_go_of_set(slot.transaction, request.subject_);
        for (const std::uint32_t copy : slot.sent_copies()) pacing_.let_go_of_set(copy, request.subject_);
    }
    slot.request = nullptr;
    free_slots_.push_back(*request.slot_);
    request.slot_.reset();
}

void RequestEngine::receive(wire::Bytes mad, bool timed_out) {
    if (mad.size() < wire::mad_header_size) return;
    const auto header = wire::decode<wire::MadHeader>(mad);
    pacing_.received(static_cast<std::uint32_t>(header.transaction));
    take_answer(header, mad, timed_out);
    send_what_fits();
}

void RequestEngine::take_answer(const wire::MadHeader& header, wire::Bytes mad, bool timed_out) {
    const auto transaction = static_cast<std::uint32_t>(header.transaction);
    if ((transaction & 0xFF) >= slots_.size()) return;
    const Slot& slot = slots_[transaction & 0xFF];
    const bool is_copy = !timed_out && std::ranges::count(slot.sent_copies(), transaction) > 0;
    if (slot.request == nullptr || (slot.transaction != transaction && !is_copy)) return;
    MadRequest& request = *slot.request;
    if (timed_out) return try_again(request, {Failure::Kind::silence});

    const std::optional<Failure> failure = request.take_reply(header, mad);
    if (!failure) return;
    if (failure->kind == Failure::Kind::nonsense || failure->status == wire::Status::busy)
        return try_again(request, *failure);
    if (failure->kind == Failure::Kind::none)
        pacing_.answered(
            {request.first_sent_, slot.sent, loop_.now(), request.tries_ > 1, is_copy, request.subject_.device});
    finish(request, *failure);
}

void RequestEngine::try_again(MadRequest& request, Failure why) {
    const bool will_retry = request.tries_ <= settings_.retries && request.effort_ != Effort::hasty;
    counters_.timeouts += why.kind == Failure::Kind::silence;
    counters_.nonsense += why.kind == Failure::Kind::nonsense;
    if (why.kind == Failure::Kind::silence) request.timed_out(will_retry);
    if (!will_retry) return finish(request, why);
    free_slot(request);
    admit(request);
}

void RequestEngine::finish(MadRequest& request, Failure failure) {
    withdraw(request);
    request.failure_ = failure;
    std::exchange(request.waiter_, {}).resume();
}

void RequestEngine::tick() {
    while (MadRequest* request = unroutable_.pop()) finish(*request, {Failure::Kind::no_route});

    const Instant now = loop_.now();
    pacing_.tick(now);
    while (MadRequest* request = held_back_.pop()) admit(*request);
    unsigned copies_left = now - tick_due_ > longest_tick_delay ? 0 : copies_per_tick;
    for (Slot& slot : slots_) {
        if (slot.request == nullptr) continue;
        if (now >= slot.deadline) {
            try_again(*slot.request, {Failure::Kind::silence});
            continue;
        }
        if (now - slot.sent >= overdue_after && !std::exchange(slot.overdue, true)) {
            --in_flight_.on_time;
            pacing_.became_overdue(in_flight_);
        }
        if (copies_left > 0 && send_copy(slot, now)) --copies_left;
    }
    send_what_fits();
}

}  // namespace weft
