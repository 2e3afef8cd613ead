#include "sa/administrator.hpp"

#include <algorithm>
#include <mutex>

#include "sa/dispatch.hpp"
#include "sa/policy.hpp"
#include "sa/query/fair_queue.hpp"
#include "sa/query/recent_changes.hpp"
#include "sa/query/senders.hpp"

namespace weft::sa {
namespace {

using wire::Method;
using wire::Status;

constexpr std::size_t longest_request = 2048;
constexpr std::size_t requests_per_port = 4096;
constexpr std::size_t requests_in_all = 65'536;
constexpr std::size_t scans_per_port = 32;
constexpr std::size_t scans_in_all = 4096;
constexpr std::size_t most_tasks = 65'536;
constexpr std::size_t requests_per_turn = 64;

constexpr std::size_t most_postponed = 64;
constexpr Duration longest_postponement = 5s;

// A table goes out by RMPP: the kernel waits for each acknowledgement, and sends again if none comes.
constexpr RetryPolicy table_retries{.retries = 3};

bool is_change(Method method) { return method == Method::set || method == Method::delete_record; }

// A request may come on an SL that could close a credit loop. The answer goes back on one that the routing allows.
Address reply_address(const Query& query) {
    Address to = query.request().from;
    to.sl = routed_sl(query.snapshot(), query.snapshot().own_port, query.caller().physical, to.sl);
    return to;
}

}  // namespace

class Administrator::Parts {
public:
    Parts(const ServiceSetup& setup, store::RegistrationStore* store)
        : transport_(setup.transport),
          state_{.loop = setup.loop,
                 .log = ThrottledLog(setup.log),
                 .manager = setup.manager,
                 .announce = [this](auto... event) { registry_->subscriptions.announce(event...); },
                 .store = store},
          registry_(std::in_place, state_, setup.transport),
          postponement_(setup.loop, [this] { retry_postponed(); }),
          wakeup_(setup.loop, [this] { take_turn(); }) {}

    void receive(const Incoming& incoming) {
        const std::size_t size = incoming.bytes.size();
        if (size >= wire::mad_header_size) {
            const auto header = wire::decode<wire::MadHeader>(incoming.bytes);
            if (header.method == (incoming.timed_out ? Method::report : Method::report_response))
                return post([this, from = incoming.from, transaction = header.transaction] {
                    if (master_) registry_->subscriptions.report_ended(sender_of(state_, from), transaction);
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
        if (snapshot) lmc_ = snapshot->config->lmc;
        virtual_ports_ = snapshot ? snapshot->virtual_ports : nullptr;
        tasks_.emplace_back([this, next = std::move(snapshot)] { follow(next); });
        wakeup_.signal();
    }

    void forward(const wire::Notice& notice) {
        post([this, notice] {
            if (master_) registry_->subscriptions.forward(notice);
        });
    }

    void read_registrations(std::function<void(store::Registrations)> reader) {
        const std::scoped_lock lock(mutex_);
        tasks_.emplace_back([this, read = std::move(reader)] { read(registry_->all()); });
        wakeup_.signal();
    }

    void find_group(const Gid& mgid, std::function<void(bool)> reader) {
        const std::scoped_lock lock(mutex_);
        tasks_.emplace_back([this, mgid, read = std::move(reader)] { read(master_ && registry_->groups.find(mgid)); });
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

    // Drops the task if too many are waiting, since the fabric can cause these without end.
    void post(std::function<void()> task) {
        const std::scoped_lock lock(mutex_);
        if (tasks_.size() < most_tasks) tasks_.push_back(std::move(task));
        wakeup_.signal();
    }

    void enqueue(const Incoming& incoming) {
        // InlinedVector's own constructor would copy byte by byte.
        Request request{incoming.from};
        request.bytes.resize(std::max(incoming.bytes.size(), wire::mad_size));
        std::ranges::copy(incoming.bytes, request.bytes.data());
        const std::scoped_lock lock(mutex_);
        if (requests_.empty()) wakeup_.signal();
        if (!requests_.push(source_of(incoming.from, virtual_ports_.get(), lmc_), std::move(request)))
            ++published_.overflowed;
    }

    // Runs the posted tasks, such as new snapshots; then some requests; then a slice of one long scan.
    void take_turn() {
        std::vector<std::function<void()>> tasks;
        {
            const std::scoped_lock lock(mutex_);
            tasks.swap(tasks_);
            while (!requests_.empty() && turn_.size() < requests_per_turn) turn_.push_back(requests_.pop());
        }
        for (const auto& task : tasks) task();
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
            registry_->follow(snapshot);
            retry_postponed();
        } else {
            registry_->stand_down();
            postponed_.clear();
            scans_.clear();
            scan_ = nullptr;
            if (state_.store != nullptr && state_.store->is_shared()) forget_registrations();
        }
    }

    void forget_registrations() {
        registry_.emplace(state_, transport_);
        state_.snapshot = nullptr;
        state_.cache = nullptr;
        state_.alias_owners.clear();
        state_.listed_aliases = nullptr;
    }

    void serve(Request&& request, std::optional<Instant> deadline) {
        const AnyPort caller = sender_of(state_, request.from);
        if (!caller) {
            ++counted_.unknown_source;
            return warn_of_unknown_sender(state_, request.from);
        }
        auto query = std::make_unique<Query>(std::move(request), state_.cache, caller);
        if (query->trusted() && query->header().key != state_.config().sa_key) return ignore_wrong_key(caller);
        if (is_change(query->method())) return change(*query);

        const Status status = dispatch(state_, *registry_, *query);
        if (status == not_yet)
            postpone(*query, deadline.value_or(state_.loop.now() + longest_postponement));
        else if (status != Status::ok || (!query->is_long() && query->advance()))
            answer(*query, status);
        else
            queue_scan(std::move(query));
    }

    void ignore_wrong_key(AnyPort caller) {
        ++counted_.wrong_key;
        state_.warn(
            caller,
            {"W2002",
             fmt::format("{} sent a query with a wrong SA key, and gets no answer.",
                         name_of(state_.topology(), caller)),
             "Have that program send no key. Give it sa_key only if that host may see and change every registration."});
    }

    void change(Query& query) {
        const Request& request = query.request();
        if (const wire::Mad* reply = recent_.reply_to(request, state_.loop.now())) {
            ++counted_.repeated;
            transport_.send(reply_address(query), *reply, {});
            return;
        }
        const Status status = dispatch(state_, *registry_, query);
        const wire::Bytes reply = answer(query, status);
        if (status == Status::ok) recent_.remember(request, reply, state_.loop.now());
    }

    wire::Bytes answer(Query& query, Status status) {
        if (query.is_too_large() || (status == wire::sa_status::no_resources && !is_change(query.method())))
            state_.warn(query.caller(),
                        {"W2003",
                         fmt::format("{} asked for more records of attribute {:#06x} than one reply may hold or cost.",
                                     name_of(query.topology(), query.caller()), query.header().mad.attribute.value()),
                         "Ask for those of one LID at a time."});
        counted_.routes_followed += query.routes_followed();
        const wire::Bytes reply = query.finish(status);
        const auto header = wire::decode<wire::SaHeader>(reply);
        ++(header.mad.status == Status::ok ? counted_.answered : counted_.refused);
        transport_.send(reply_address(query), reply, header.rmpp_flags != 0 ? table_retries : RetryPolicy{});
        return reply;
    }

    void queue_scan(std::unique_ptr<Query> query) {
        const Guid source = query->caller_guid();
        const auto is_same = [&](const auto& other) { return other && other->request() == query->request(); };
        if (is_same(scan_) || scans_.holds(source, is_same))
            ++counted_.repeated;
        else if (!scans_.push(source, std::move(query)))
            ++counted_.overflowed;
    }

    // Scans run one at a time, so that only one large reply is ever held in memory.
    void advance_scan() {
        if (!scan_ && !scans_.empty()) scan_ = scans_.pop();
        if (scan_ && scan_->advance()) answer(*std::exchange(scan_, nullptr), Status::ok);
    }

    // Keeps a query that waits for the manager to read some tables. Each new snapshot has it tried again.
    void postpone(Query& query, Instant deadline) {
        if (std::ranges::find(postponed_, query.request(), &Postponed::request) != postponed_.end()) {
            ++counted_.repeated;
        } else if (deadline <= state_.loop.now() || postponed_.size() >= most_postponed) {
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
    FairQueue<Source, Request> requests_{requests_per_port, requests_in_all};
    std::vector<std::function<void()>> tasks_;
    // Of the latest snapshot, so that each port has one share of the queue.
    unsigned lmc_ = 0;
    std::shared_ptr<const VirtualPorts> virtual_ports_;
    Statistics published_;

    Transport& transport_;
    SaState state_;
    std::optional<Registry> registry_;  // never empty
    bool master_ = false;
    Statistics counted_;  // not yet added to `published_`
    std::vector<Request> turn_;
    RecentChanges recent_;
    FairQueue<Guid, std::unique_ptr<Query>> scans_{scans_per_port, scans_in_all};
    std::unique_ptr<Query> scan_;
    std::vector<Postponed> postponed_;
    Timer postponement_;
    Wakeup wakeup_;
};

Administrator::Administrator(const ServiceSetup& setup, store::RegistrationStore* store)
    : parts_(std::make_unique<Parts>(setup, store)) {}

Administrator::~Administrator() = default;

void Administrator::receive(const Incoming& incoming) { parts_->receive(incoming); }

void Administrator::publish(std::shared_ptr<const Snapshot> snapshot) { parts_->publish(std::move(snapshot)); }

void Administrator::forward(const wire::Notice& notice) { parts_->forward(notice); }

void Administrator::read_registrations(std::function<void(store::Registrations)> reader) {
    parts_->read_registrations(std::move(reader));
}

void Administrator::find_group(const Gid& mgid, std::function<void(bool)> reader) {
    parts_->find_group(mgid, std::move(reader));
}

Statistics Administrator::statistics() const { return parts_->statistics(); }

}  // namespace weft::sa
