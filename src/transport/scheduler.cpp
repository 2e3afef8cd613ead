#include "transport/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr Duration tick_interval = 10ms;
// By now the packet sits in no buffer: it is lost, or its device is thinking.
constexpr Duration overdue_after = 20ms;
// The kernel normally reports a timeout itself, but not every kind of loss.
constexpr Duration kernel_grace = 20ms;
// If many are late at once, it is this host that has stalled.
constexpr unsigned copies_per_tick = 8;
// Of the driver's places, polls and copies leave this many to repairs.
constexpr unsigned reserve_for_repairs = most_outstanding_smps / 3;
constexpr std::size_t payload_offset = 64;

bool answers(const wire::MadHeader& reply, const SmpRequest::Question& question) {
    // Bit 31 is a flag in some modifiers, which a device need not echo.
    return reply.method == wire::Method::get_response && reply.attribute == question.attribute &&
           (reply.modifier ^ question.modifier) << 1 == 0;
}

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

SmpRequest::~SmpRequest() {
    if (waiter_) scheduler_.withdraw(*this);
}

void SmpRequest::await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = waiter;
    scheduler_.submit(*this);
}

Scheduler::Scheduler(EventLoop& loop, Transport& transport, Addressing& addressing, const Settings& settings)
    : loop_(loop),
      transport_(transport),
      outstanding_(transport.outstanding_smps()),
      addressing_(addressing),
      sequence_(settings.first_sequence),
      ticker_(loop, [this] { tick(); }) {
    adjust(settings);
    for (unsigned slot = most_outstanding_smps; slot-- > 0;) free_slots_.push_back(slot);
}

void Scheduler::adjust(const Settings& settings) {
    settings_ = settings;
    settings_.window = settings.window == 0 ? most_outstanding_smps : std::min(settings.window, most_outstanding_smps);
    settings_.device_window = std::max(settings.device_window, 1U);
    settings_.retries = std::min(settings.retries, 200U);
    window_.configure(settings_.window, settings_.timeout);
}

void Scheduler::submit(SmpRequest& request) {
    Device& device = devices_[request.question_.target];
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

void Scheduler::admit(SmpRequest& request) {
    request.admitted_ = true;
    (request.question_.effort == Effort::background ? patient_ : urgent_).push(request);
}

// Sends nothing, since the request's owner may be half destroyed: the ticker or the caller does that.
void Scheduler::withdraw(SmpRequest& request) {
    request.leave_queue();
    free_slot(request);
    if (!std::exchange(request.admitted_, false)) return;

    const auto found = devices_.find(request.question_.target);
    Device& device = found->second;
    if (SmpRequest* next = device.waiting != nullptr ? device.waiting->pop() : nullptr) {
        admit(*next);
    } else if (--device.admitted == 0) {
        if (device.waiting != nullptr) spare_backlogs_.push_back(device.waiting);
        devices_.erase(found);
    }
}

bool Scheduler::has_room_to_spare() const { return outstanding_.size() + reserve_for_repairs < most_outstanding_smps; }

void Scheduler::send_what_fits() {
    if (on_time_ == 0) window_.narrow_to(0);
    while (on_time_ < window_.size() && !free_slots_.empty() && outstanding_.size() < most_outstanding_smps) {
        SmpRequest* next = urgent_.pop();
        if (next == nullptr && has_room_to_spare()) next = patient_.pop();
        if (next == nullptr) {
            window_.leave_unfilled(on_time_);
            break;
        }
        send(*next);
    }
    // The driver's places come free in a burst when their packets time out together.
    if (outstanding_.size() >= most_outstanding_smps) window_.narrow_to(on_time_);
    if (!ticker_.running() && !devices_.empty()) ticker_.start_after(tick_interval);
}

void Scheduler::send(SmpRequest& request) {
    const SmpRequest::Question& question = request.question_;
    const auto route = addressing_.route_to(question.target);
    if (!route) {
        // Resuming its coroutine from here would re-enter whoever is submitting.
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
    slot = {.request = &request,
            .sent = now,
            .deadline = now + timeout + kernel_grace,
            .key = addressing_.key_for(question.target)};
    ++on_time_;
    slot.transaction = transmit(slot, *route, timeout);
}

// Every packet has a transaction of its own: the kernel refuses one that it still waits for.
std::uint32_t Scheduler::transmit(const Slot& slot, const wire::DirectedRoute& route,
                                  std::chrono::milliseconds timeout) {
    const SmpRequest& request = *slot.request;
    const SmpRequest::Question& question = request.question_;
    const std::uint32_t transaction = ++sequence_ << 8 | *request.slot_;
    wire::Smp smp = wire::directed_request(route, question.method, question.attribute, question.modifier);
    smp.header.transaction = transaction;
    smp.m_key = slot.key;
    smp.payload = request.payload_;
    ++counters_.sent;
    counters_.sets += question.method == wire::Method::set;
    // A refusal is treated as a loss, so the deadline spaces the tries.
    if (transport_.send(directed_address, wire::to_mad(smp), {.timeout = timeout}))
        outstanding_.add(transaction, loop_.now() + timeout + kernel_grace);
    return transaction;
}

// One lost packet should not cost a whole timeout. So a first try that is far later than any other is sent once more,
// and either answer will do. Never a Set: the later of the two could undo the next one.
bool Scheduler::send_copy(Slot& slot, Instant now) {
    const SmpRequest::Question& question = slot.request->question_;
    if (slot.copy || slot.request->tries_ > 1 || settings_.retries == 0 || now - slot.sent < 2 * slowest_answer_ ||
        question.effort == Effort::background || question.method != wire::Method::get || !has_room_to_spare() ||
        2 * devices_.at(question.target).admitted > settings_.device_window)
        return false;
    const auto route = addressing_.route_to(question.target);
    if (route) slot.copy = transmit(slot, *route, settings_.timeout);
    return route.has_value();
}

void Scheduler::free_slot(SmpRequest& request) {
    if (!request.slot_) return;
    Slot& slot = slots_[*request.slot_];
    if (!slot.overdue) --on_time_;
    slot.request = nullptr;
    free_slots_.push_back(*request.slot_);
    request.slot_.reset();
}

void Scheduler::receive(wire::Bytes mad, bool timed_out) {
    if (mad.size() < wire::mad_header_size) return;
    const auto header = wire::decode<wire::MadHeader>(mad);
    outstanding_.remove(static_cast<std::uint32_t>(header.transaction));
    take_answer(header, mad, timed_out);
    send_what_fits();
}

void Scheduler::take_answer(const wire::MadHeader& header, wire::Bytes mad, bool timed_out) {
    const auto transaction = static_cast<std::uint32_t>(header.transaction);
    if ((transaction & 0xFF) >= slots_.size()) return;
    const Slot& slot = slots_[transaction & 0xFF];
    const bool is_copy = slot.copy == transaction && !timed_out;
    if (slot.request == nullptr || (slot.transaction != transaction && !is_copy)) return;
    SmpRequest& request = *slot.request;

    if (timed_out) {
        try_again(request, Failure::Kind::silence);
    } else if (mad.size() < payload_offset + request.payload_.size() || !answers(header, request.question_)) {
        try_again(request, Failure::Kind::nonsense);
    } else if (header.status == wire::Status::busy) {
        return;  // asked again at the deadline
    } else if (header.status != wire::Status::ok) {
        finish(request, {Failure::Kind::refusal, header.status});
    } else {
        const wire::Bytes reply = mad.subspan(payload_offset, request.payload_.size());
        addressing_.answered(request.question_, slot.key, request.payload_, reply);
        std::ranges::copy(reply, request.payload_.begin());
        const Instant now = loop_.now();
        if (!is_copy) slowest_answer_ = std::max(now - slot.sent, slowest_answer_ - (slowest_answer_ / 256));
        window_.answered(now, request.first_sent_, request.tries_ > 1 || is_copy);
        finish(request, {});
    }
}

void Scheduler::try_again(SmpRequest& request, Failure::Kind why) {
    ++(why == Failure::Kind::silence ? counters_.timeouts : counters_.nonsense);
    if (why == Failure::Kind::silence) addressing_.unanswered(request.question_.target, slots_[*request.slot_].key);
    if (request.tries_ > settings_.retries || request.question_.effort == Effort::hasty) {
        finish(request, {why});
        return;
    }
    free_slot(request);
    if (why == Failure::Kind::silence) addressing_.try_another_way(request.question_.target);
    admit(request);
}

void Scheduler::finish(SmpRequest& request, Failure failure) {
    withdraw(request);
    request.failure_ = failure;
    std::exchange(request.waiter_, {}).resume();
}

void Scheduler::tick() {
    while (SmpRequest* request = unroutable_.pop()) finish(*request, {Failure::Kind::no_route});

    const Instant now = loop_.now();
    outstanding_.expire(now);
    unsigned copies = 0;
    for (Slot& slot : slots_) {
        if (slot.request == nullptr) continue;
        if (now >= slot.deadline) {
            try_again(*slot.request, Failure::Kind::silence);
        } else if (now - slot.sent >= overdue_after) {
            if (!std::exchange(slot.overdue, true)) window_.narrow_to(--on_time_);
            if (copies < copies_per_tick) copies += send_copy(slot, now);
        }
    }
    send_what_fits();
}

}  // namespace weft
