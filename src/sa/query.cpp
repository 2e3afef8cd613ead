#include "sa/query.hpp"

#include <algorithm>

namespace weft::sa {
namespace {

using wire::Method;
using wire::Selector;

constexpr std::size_t most_steps_of_short_scan = 16;
constexpr std::size_t work_per_slice = 2000;

Method response_to(Method request) {
    return request == Method::set ? Method::get_response : static_cast<Method>(static_cast<unsigned>(request) | 0x80);
}

// Comes down from `limit` as far as the selector needs.
unsigned lowered(unsigned limit, Selector selector, unsigned wanted) {
    if (selector == Selector::exactly) return std::min(limit, wanted);
    if (selector == Selector::less_than && wanted > 0) return std::min(limit, wanted - 1);
    return limit;
}

}  // namespace

Query::Query(Request&& request, std::shared_ptr<Atlas> atlas, EndPortId caller)
    : request_(std::move(request)),
      header_(wire::decode<wire::SaHeader>(request_.bytes)),
      atlas_(std::move(atlas)),
      caller_(caller),
      compared_(header_.components),
      reply_(wire::sa_header_size) {}

bool Query::may_see(EndPortId port) const {
    return in_service(topology(), port) &&
           (trusted() || port == caller_ || can_talk(atlas_->pkeys(caller_), atlas_->pkeys(port)));
}

bool Query::may_see(Pkey partition) const { return trusted() || belongs_to(atlas_->pkeys(caller_), partition); }

void Query::scan(std::size_t count, const std::function<void(std::size_t)>& visit) {
    plan(count, [count, visit, next = std::size_t{0}]() mutable {
        if (next < count) visit(next++);
        return next < count;
    });
}

void Query::plan(std::size_t steps, std::function<bool()> step) {
    step_ = std::move(step);
    is_long_ = steps > most_steps_of_short_scan;
}

bool Query::advance() {
    for (work_ = 0; step_ && work_ < work_per_slice; ++work_)
        if (!step_() || is_too_large() || (!wants_table() && record_count_ > 1)) step_ = nullptr;
    return !step_;
}

bool Query::wants_table() const { return method() == Method::get_table || method() == Method::get_multi; }

wire::MutableBytes Query::room_for(std::size_t record_size) {
    ++work_;
    ++record_count_;
    reply_.resize(reply_.size() + record_size);
    return wire::MutableBytes(reply_).last(record_size);
}

wire::Bytes Query::finish(wire::Status status) {
    if (status == wire::Status::ok) {
        if (is_too_large()) status = wire::sa_status::no_resources;
        if (!wants_table() && record_count_ != 1)
            status = record_count_ == 0 ? wire::sa_status::no_records : wire::sa_status::too_many_records;
    }
    wire::SaHeader reply{.mad = header_.mad, .components = header_.components};
    reply.mad.method = response_to(method());
    reply.mad.returning = false;
    reply.mad.status = status;

    if (status != wire::Status::ok) {
        reply_.resize(wire::sa_header_size);
        if (!wants_table()) reply_.insert(reply_.end(), data().begin(), data().end());
    } else if (record_count_ > 0) {
        reply.attribute_offset = (reply_.size() - wire::sa_header_size) / record_count_ / 8;
    }
    if (wants_table())
        reply.use_rmpp();
    else
        reply_.resize(wire::mad_size);
    wire::encode(reply, reply_);
    return reply_;
}

wire::Rate rate_code_within(std::uint32_t megabits) {
    static constexpr auto slowest_first = [] {
        std::array<wire::Rate, wire::rate_megabits.size() - 1> rates{};  // code 0 stands for code 1 too
        for (std::size_t at = 1; at < rates.size(); ++at) rates[at] = static_cast<wire::Rate>(at + 1);
        std::ranges::sort(rates, {}, wire::megabits_of);
        return rates;
    }();
    return *(std::ranges::upper_bound(slowest_first, megabits, {}, wire::megabits_of) - 1);
}

bool Selectors::accept(const Limits& values) const {
    return satisfies(static_cast<unsigned>(values.mtu), mtu.selector, static_cast<unsigned>(mtu.value)) &&
           satisfies(values.megabits, rate.selector, wire::megabits_of(rate.value)) &&
           satisfies(values.packet_life, packet_life.selector, packet_life.value);
}

std::optional<Limits> Selectors::fit(Limits limits, const Config& config) const {
    limits.mtu =
        static_cast<Mtu>(lowered(static_cast<unsigned>(limits.mtu), mtu.selector, static_cast<unsigned>(mtu.value)));
    limits.megabits = lowered(limits.megabits, rate.selector, wire::megabits_of(rate.value));
    limits.megabits = wire::megabits_of(config.original_rates_only ? wire::rate_within(limits.megabits, true)
                                                                   : rate_code_within(limits.megabits));
    limits.packet_life = lowered(limits.packet_life, packet_life.selector, packet_life.value);
    if (!is_valid(limits.mtu) || limits.megabits == 0 || !accept(limits)) return std::nullopt;
    return limits;
}

}  // namespace weft::sa
