#include "sa/query/query.hpp"

namespace weft::sa {
namespace {

using wire::Method;

constexpr std::size_t most_steps_of_short_scan = 16;
constexpr std::size_t work_per_slice = 2000;

Method response_to(Method request) {
    return request == Method::set ? Method::get_response : static_cast<Method>(static_cast<unsigned>(request) | 0x80);
}

}  // namespace

Query::Query(Request&& request, std::shared_ptr<PathCache> cache, AnyPort caller)
    : request_(std::move(request)),
      header_(wire::decode<wire::SaHeader>(request_.bytes)),
      cache_(std::move(cache)),
      caller_(caller),
      compared_(header_.components),
      reply_(wire::sa_header_size) {}

bool Query::may_see(AnyPort port) const {
    return in_service(topology(), port) &&
           (trusted() || port == caller_ || can_talk(cache_->pkeys(caller_), cache_->pkeys(port)));
}

bool Query::may_see(Pkey partition) const { return trusted() || belongs_to(cache_->pkeys(caller_), partition); }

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

}  // namespace weft::sa
