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
      addressing_(addressing),
      sequence_(settings.first_sequence),
      ticker_(loop, [this] { tick(); }) {
    adjust(settings);
    for (unsigned slot = most_in_flight; slot-- > 0;) free_slots_.push_back(slot);
}

void Scheduler::adjust(const Settings& settings) {
    constexpr unsigned largest_window = most_in_flight * 2 / 3;
    settings_ = settings;
    settings_.window = settings.window == 0 ? largest_window : std::min(settings.window, largest_window);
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

void Scheduler::send_what_fits() {
    if (on_time_ == 0) window_.emptied();
    while (on_time_ < window_.size() && !free_slots_.empty()) {
        SmpRequest* next = urgent_.pop();
        // Polls of silent nodes must leave slots for a repair.
        if (next == nullptr && free_slots_.size() > most_in_flight / 3) next = patient_.pop();
        if (next == nullptr) break;
        send(*next);
    }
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
    // Every try has a transaction of its own: the kernel refuses one that it still waits for.
    const std::uint32_t transaction = ++sequence_ << 8 | *request.slot_;
    slots_[*request.slot_] = {&request, transaction, now, now + timeout + kernel_grace};
    ++on_time_;

    wire::Smp smp = wire::directed_request(*route, question.method, question.attribute, question.modifier);
    smp.header.transaction = transaction;
    smp.m_key = slots_[*request.slot_].key = addressing_.key_for(question.target);
    smp.payload = request.payload_;
    ++counters_.sent;
    counters_.sets += question.method == wire::Method::set;
    // A refusal is treated as a loss, so the deadline spaces the tries.
    transport_.send(directed_address, wire::to_mad(smp), {.timeout = timeout});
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
    const auto transaction = static_cast<std::uint32_t>(header.transaction);
    const std::size_t slot = transaction & 0xFF;
    if (slot >= slots_.size() || slots_[slot].request == nullptr || slots_[slot].transaction != transaction) return;
    SmpRequest& request = *slots_[slot].request;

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
        addressing_.answered(request.question_, slots_[slot].key, request.payload_, reply);
        std::ranges::copy(reply, request.payload_.begin());
        window_.answered(loop_.now(), request.tries_ > 1);
        finish(request, {});
    }
    send_what_fits();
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
    for (Slot& slot : slots_) {
        if (slot.request == nullptr) continue;
        if (now >= slot.deadline) {
            try_again(*slot.request, Failure::Kind::silence);
        } else if (now - slot.sent >= overdue_after && !std::exchange(slot.overdue, true)) {
            --on_time_;
        }
    }
    send_what_fits();
}

}  // namespace weft
