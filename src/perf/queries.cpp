#include "perf/queries.hpp"

#include <bit>

namespace weft::perf {
namespace {

// The kernel normally reports a timeout itself, but not every kind of loss.
constexpr Duration expiry_interval = 20ms;

wire::AttributeId attribute_of(const Question& question) {
    return question.attribute != nullptr ? question.attribute->id : wire::ClassPortInfo::id;
}

wire::Mad request_for(const Question& question, std::uint32_t transaction) {
    wire::Mad mad{};
    wire::encode(wire::MadHeader{.mad_class = wire::MadClass::performance,
                                 .method = question.clears != 0 ? wire::Method::set : wire::Method::get,
                                 .transaction = transaction,
                                 .attribute = attribute_of(question)},
                 mad);
    if (question.attribute == nullptr) return mad;
    std::uint8_t* payload = mad.data() + wire::performance_payload_at;
    payload[wire::port_select_at] = question.port.value();
    for (std::uint32_t left = question.clears; left != 0; left &= left - 1)
        wire::write_bits(payload, question.attribute->fields[std::countr_zero(left)].select, 1, 1);
    return mad;
}

Answer answer_in(wire::Bytes mad, const wire::MadHeader& header, const Question& question, bool is_switch) {
    const Answer nonsense{{Failure::Kind::nonsense}};
    if (mad.size() < wire::mad_size || header.method != wire::Method::get_response) return nonsense;
    const wire::Bytes payload = mad.subspan(wire::performance_payload_at);
    // A redirection may bear either attribute's number.
    if (header.status != wire::Status::ok) return {{Failure::Kind::refusal, header.status}, payload};
    if (header.attribute != attribute_of(question)) return nonsense;
    // An adapter's driver may leave the port out.
    const PortNum named{payload[wire::port_select_at]};
    if (question.attribute != nullptr && named != question.port && (is_switch || named != PortNum{})) return nonsense;
    return {{}, payload};
}

}  // namespace

Queries::Query::~Query() { queries_.vacate(*this); }

void Queries::Query::await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = waiter;
    queries_.waiting_.push(*this);
    queries_.fill_window();
}

Queries::Queries(EventLoop& loop, Transport& transport)
    : loop_(loop), transport_(transport), expiry_(loop, [this] { expire(); }) {}

void Queries::configure(unsigned window, std::chrono::milliseconds timeout) {
    window_ = std::min(window, most_in_flight);
    timeout_ = timeout;
    fill_window();
}

void Queries::fill_window() {
    while (std::cmp_less(std::popcount(taken_), window_) && !waiting_.empty()) send(*waiting_.pop());
}

void Queries::send(Query& query) {
    const unsigned slot = std::countr_one(taken_);
    taken_ |= std::uint64_t{1} << slot;
    slots_[slot] = &query;
    query.transaction_ = static_cast<std::uint32_t>((++sent * most_in_flight) + slot);
    const bool accepted =
        transport_.send(query.to_.address, request_for(query.question_, query.transaction_), {timeout_});
    query.deadline_ = loop_.now() + (accepted ? timeout_ + expiry_interval : Duration{});
    if (!expiry_.running()) expiry_.start_after(expiry_interval);
}

void Queries::vacate(Query& query) {
    const unsigned slot = query.transaction_ % most_in_flight;
    if (slots_[slot] != &query) return;
    slots_[slot] = nullptr;
    taken_ &= ~(std::uint64_t{1} << slot);
}

void Queries::receive(wire::Bytes mad, bool timed_out) {
    const auto header = wire::decode<wire::MadHeader>(mad);
    Query* query = slots_[header.transaction % most_in_flight];
    if (query == nullptr || query->transaction_ != static_cast<std::uint32_t>(header.transaction)) return;
    conclude(*query, timed_out ? Answer{{Failure::Kind::silence}}
                               : answer_in(mad, header, query->question_, query->to_.is_switch));
}

void Queries::conclude(Query& query, Answer answer) {
    vacate(query);
    if (answer.failure.kind == Failure::Kind::silence) ++timeouts;
    const bool is_final =
        answer.is_good() || (answer.failure.kind == Failure::Kind::refusal && !answer.has(wire::Status::busy));
    if (is_final || query.to_.retries == 0) {
        query.answer_ = answer;
        query.waiter_.resume();
    } else {
        --query.to_.retries;
        waiting_.push(query);
    }
    fill_window();
}

void Queries::expire() {
    const Instant now = loop_.now();
    for (Query* const& query : slots_)
        if (query != nullptr && query->deadline_ <= now) conclude(*query, {{Failure::Kind::silence}});
    if (taken_ != 0) expiry_.start_after(expiry_interval);
}

}  // namespace weft::perf
