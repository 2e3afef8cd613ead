#include "sa/administrator.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "sa/dispatch.hpp"
#include "sa/fair_queue.hpp"
#include "sa/policy.hpp"

namespace weft::sa {
namespace {

using wire::Method;
using wire::Status;

constexpr std::size_t longest_request = 2048;
constexpr std::size_t requests_per_port = 4096;
constexpr std::size_t requests_in_all = 65'536;
constexpr std::size_t scans_per_port = 32;
constexpr std::size_t scans_in_all = 4096;
constexpr std::size_t most_errands = 65'536;
constexpr std::size_t requests_per_turn = 64;

constexpr std::size_t most_postponed = 64;
constexpr Duration longest_postponement = 5s;

// Hosts send a request again until they hear its answer.
constexpr std::size_t most_remembered = 8192;
constexpr Duration remembered_for = 5s;

// The kernel waits for each acknowledgement of a table, and sends again.
constexpr Patience table_patience{.retries = 3};

// The answers to the latest changes, so that a request that comes twice is acted on once.
class RecentChanges {
public:
    const wire::Mad* reply_to(const Request& request, Instant now) {
        while (!order_.empty() && (order_.front().first <= now || order_.size() > most_remembered)) {
            changes_.erase(order_.front().second);
            order_.pop_front();
        }
        const auto found = changes_.find(key_of(request));
        return found != changes_.end() && found->second->request == request ? &found->second->reply : nullptr;
    }

    void remember(const Request& request, wire::Bytes reply, Instant now) {
        auto& change = changes_[key_of(request)] = std::make_unique<Change>(Change{request});
        std::ranges::copy(reply, change->reply.begin());
        order_.emplace_back(now + remembered_for, key_of(request));
    }

private:
    using Key = std::pair<Lid, std::uint64_t>;
    struct Change {
        Request request;
        wire::Mad reply{};
    };

    static Key key_of(const Request& request) {
        return {request.from.lid, wire::decode<wire::MadHeader>(request.bytes).transaction};
    }

    absl::flat_hash_map<Key, std::unique_ptr<Change>> changes_;
    std::deque<std::pair<Instant, Key>> order_;
};

bool is_change(Method method) { return method == Method::set || method == Method::delete_record; }

// A request may come on an SL that the routing does not allow there, but its answer need not go back on one.
Address way_back(const Query& query) {
    Address to = query.request().from;
    to.sl = routed_level(query.snapshot(), query.snapshot().own_port, query.caller(), to.sl);
    return to;
}

}  // namespace

class Administrator::Parts {
public:
    Parts(EventLoop& loop, Transport& transport, const Log& log, std::function<void(Demand)> demand,
          store::RegistrationStore* store)
        : transport_(transport),
          context_{.loop = loop,
                   .log = ThrottledLog(log),
                   .demand = std::move(demand),
                   .announce = [this](auto... event) { registry_.subscriptions.announce(event...); },
                   .store = store},
          registry_(context_, transport),
          postponement_(loop, [this] { retry_postponed(); }),
          wakeup_(loop, [this] { take_turn(); }) {}

    void receive(const Incoming& incoming) {
        const std::size_t size = incoming.bytes.size();
        if (size >= wire::mad_header_size) {
            const auto header = wire::decode<wire::MadHeader>(incoming.bytes);
            if (header.method == (incoming.timed_out ? Method::report : Method::report_response))
                return post([this, lid = incoming.from.lid, transaction = header.transaction] {
                    if (master_) registry_.subscriptions.settle(lid, transaction);
                });
            if (incoming.timed_out) return;
            if (size >= wire::sa_header_size && size <= longest_request && expects_response(header.method))
                return enqueue(incoming);
        }
        const std::scoped_lock lock(mutex_);
        ++published_.malformed;
    }

    void publish(std::shared_ptr<const Snapshot> snapshot) {
        const std::scoped_lock lock(mutex_);
        if (snapshot) port_lid_mask_ = 0xFFFF << snapshot->config->lmc;
        errands_.emplace_back([this, next = std::move(snapshot)] { follow(next); });
        wakeup_.signal();
    }

    void forward(const wire::Notice& notice) {
        post([this, notice] {
            if (master_) registry_.subscriptions.forward(notice);
        });
    }

    void read_registrations(std::function<void(store::Registrations)> reader) {
        const std::scoped_lock lock(mutex_);
        errands_.emplace_back([this, read = std::move(reader)] { read(registry_.all()); });
        wakeup_.signal();
    }

    Statistics statistics() {
        const std::scoped_lock lock(mutex_);
        return published_;
    }

private:
    struct Postponed {
        Request request;
        Instant deadline;
    };

    static bool expects_response(Method method) {
        return !wire::is_response(method) && method != Method::send && method != Method::trap &&
               method != Method::report;
    }

    // For what the fabric can cause without end.
    void post(std::function<void()> errand) {
        const std::scoped_lock lock(mutex_);
        if (errands_.size() < most_errands) errands_.push_back(std::move(errand));
        wakeup_.signal();
    }

    void enqueue(const Incoming& incoming) {
        // Its constructor would copy byte by byte.
        Request request{incoming.from};
        request.bytes.resize(std::max(incoming.bytes.size(), wire::mad_size));
        std::ranges::copy(incoming.bytes, request.bytes.data());
        const std::scoped_lock lock(mutex_);
        if (requests_.empty()) wakeup_.signal();
        if (!requests_.push(Lid{incoming.from.lid.value() & port_lid_mask_}, std::move(request)))
            ++published_.overflowed;
    }

    // Snapshots first, then some requests, then a slice of one long scan.
    void take_turn() {
        std::vector<std::function<void()>> errands;
        {
            const std::scoped_lock lock(mutex_);
            errands.swap(errands_);
            while (!requests_.empty() && turn_.size() < requests_per_turn) turn_.push_back(requests_.pop());
        }
        for (const auto& errand : errands) errand();
        if (master_)
            for (Request& request : turn_) serve(std::move(request), std::nullopt);
        turn_.clear();
        advance_scan();

        const std::scoped_lock lock(mutex_);
        for (const auto count :
             {&Statistics::answered, &Statistics::refused, &Statistics::repeated, &Statistics::wrong_key,
              &Statistics::unknown_source, &Statistics::overflowed, &Statistics::routes_followed})
            published_.*count += std::exchange(counted_.*count, 0);
        if (!requests_.empty() || scan_ || !scans_.empty()) wakeup_.signal();
    }

    void follow(const std::shared_ptr<const Snapshot>& snapshot) {
        master_ = snapshot != nullptr;
        if (master_) {
            registry_.follow(snapshot);
            retry_postponed();
        } else {
            registry_.stand_down();
            postponed_.clear();
            scans_.clear();
            scan_ = nullptr;
        }
    }

    void serve(Request&& request, std::optional<Instant> deadline) {
        const EndPortId caller = port_at(context_.topology(), request.from.lid);
        if (!caller) {
            ++counted_.unknown_source;
            return;
        }
        auto query = std::make_unique<Query>(std::move(request), context_.atlas, caller);
        if (query->trusted() && query->header().key != context_.config().sa_key) return ignore_wrong_key(caller);
        if (is_change(query->method())) return change(*query);

        const Status status = dispatch(context_, registry_, *query);
        if (status == not_yet)
            postpone(*query, deadline.value_or(context_.loop.now() + longest_postponement));
        else if (status != Status::ok || (!query->is_long() && query->advance()))
            answer(*query, status);
        else
            queue_scan(std::move(query));
    }

    void ignore_wrong_key(EndPortId caller) {
        ++counted_.wrong_key;
        context_.warn(
            context_.topology()[caller].guid.value(),
            {"W2002",
             fmt::format("{} sent a query with a wrong SA key, and gets no answer.", context_.topology().name(caller)),
             "Have that program send no key. Give it sa_key only if that host may see and change every registration."});
    }

    void change(Query& query) {
        const Request& request = query.request();
        if (const wire::Mad* reply = recent_.reply_to(request, context_.loop.now())) {
            ++counted_.repeated;
            transport_.send(way_back(query), *reply, {});
            return;
        }
        const Status status = dispatch(context_, registry_, query);
        const wire::Bytes reply = answer(query, status);
        if (status == Status::ok) recent_.remember(request, reply, context_.loop.now());
    }

    wire::Bytes answer(Query& query, Status status) {
        if (query.is_too_large() || (status == wire::sa_status::no_resources && !is_change(query.method())))
            context_.warn(
                query.topology()[query.caller()].guid.value(),
                {"W2003",
                 fmt::format("{} asked for more records of attribute {:#06x} than one reply may hold or cost.",
                             query.topology().name(query.caller()), query.header().mad.attribute.value()),
                 "Ask for those of one LID at a time."});
        counted_.routes_followed += query.routes_followed();
        const wire::Bytes reply = query.finish(status);
        const auto header = wire::decode<wire::SaHeader>(reply);
        ++(header.mad.status == Status::ok ? counted_.answered : counted_.refused);
        transport_.send(way_back(query), reply, header.rmpp_flags != 0 ? table_patience : Patience{});
        return reply;
    }

    void queue_scan(std::unique_ptr<Query> query) {
        const Lid source = query->topology()[query->caller()].lid;
        const auto is_same = [&](const auto& other) { return other && other->request() == query->request(); };
        if (is_same(scan_) || scans_.holds(source, is_same))
            ++counted_.repeated;
        else if (!scans_.push(source, std::move(query)))
            ++counted_.overflowed;
    }

    // One at a time, so that only one large reply is ever held.
    void advance_scan() {
        if (!scan_ && !scans_.empty()) scan_ = scans_.pop();
        if (scan_ && scan_->advance()) answer(*std::exchange(scan_, nullptr), Status::ok);
    }

    void postpone(Query& query, Instant deadline) {
        if (std::ranges::find(postponed_, query.request(), &Postponed::request) != postponed_.end()) {
            ++counted_.repeated;
        } else if (deadline <= context_.loop.now() || postponed_.size() >= most_postponed) {
            answer(query, Status::busy);
        } else {
            postponed_.push_back({query.request(), deadline});
            postponement_.start_no_later_than(deadline);
        }
    }

    void retry_postponed() {
        for (Postponed& waiting : std::exchange(postponed_, {})) serve(std::move(waiting.request), waiting.deadline);
        if (!scans_.empty()) wakeup_.signal();
    }

    // Shared with other threads.
    std::mutex mutex_;
    FairQueue<Request> requests_{requests_per_port, requests_in_all};
    std::vector<std::function<void()>> errands_;
    unsigned port_lid_mask_ = 0xFFFF;  // a port gets one share, however many LIDs it has
    Statistics published_;

    Transport& transport_;
    Context context_;
    Registry registry_;
    bool master_ = false;
    Statistics counted_;
    std::vector<Request> turn_;
    RecentChanges recent_;
    FairQueue<std::unique_ptr<Query>> scans_{scans_per_port, scans_in_all};
    std::unique_ptr<Query> scan_;
    std::vector<Postponed> postponed_;
    Timer postponement_;
    Wakeup wakeup_;
};

Administrator::Administrator(EventLoop& loop, Transport& transport, const Log& log, std::function<void(Demand)> demand,
                             store::RegistrationStore* store)
    : parts_(std::make_unique<Parts>(loop, transport, log, std::move(demand), store)) {}

Administrator::~Administrator() = default;

void Administrator::receive(const Incoming& incoming) { parts_->receive(incoming); }

void Administrator::publish(std::shared_ptr<const Snapshot> snapshot) { parts_->publish(std::move(snapshot)); }

void Administrator::forward(const wire::Notice& notice) { parts_->forward(notice); }

void Administrator::read_registrations(std::function<void(store::Registrations)> reader) {
    parts_->read_registrations(std::move(reader));
}

Statistics Administrator::statistics() const { return parts_->statistics(); }

}  // namespace weft::sa
