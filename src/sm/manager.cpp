#include "sm/manager.hpp"

#include <list>

#include "sm/orders/orders.hpp"
#include "sm/orders/tenant_orders.hpp"

namespace weft {
namespace {

// Responses have a mailbox of their own, so that a flood of traps cannot crowd them out.
constexpr std::size_t most_waiting_requests = 4096;
constexpr std::size_t most_waiting_responses = 4096;

}  // namespace

// The side of the manager that only its own thread touches.
class Manager::Parts {
public:
    Parts(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage, Peers& peers,
          std::shared_ptr<const Config> config, const Log& log, Outlets outlets)
        : outlets_(std::move(outlets)),
          warnings_(log),
          port_(loop, transport),
          intent_(std::move(config), storage,
                  [this] {
                      if (term_) term_->notice_intent();
                  }),
          rereader_(loop, storage, intent_, log, outlets_.read_files),
          role_(loop, transport, intent_, rereader_, log, warnings_,
                {.left_master =
                     [this] {
                         around_.peers.stop_leading();
                         outlets_.publish(nullptr);
                         picture_.stop();
                         around_.busy(false);
                     },
                 .change_term = [this](std::optional<sm::Role::Beginning> next) { change_term(next); }}),
          planning_(loop, planning),
          picture_(loop, planning_, storage.journal()),
          around_{loop,
                  port_,
                  storage,
                  log,
                  warnings_,
                  intent_,
                  rereader_,
                  peers,
                  role_,
                  planning_,
                  picture_,
                  outlets_.publish,
                  [this](bool busy) {
                      if (outlets_.busy) outlets_.busy(busy);
                  },
                  [this](const Diagnostic& warning) {
                      for (sm::Order& order : orders_) order.hear(warning);
                  },
                  intent_.current().config->reassign_lids},
          heartbeat_(loop, [this] { beat(); }),
          commands(loop, [](const std::function<void()>& command) { command(); }),
          demands(loop,
                  [this](const Demand& demand) {
                      if (sm::Master* leader = master()) leader->take_demand(demand);
                  }),
          responses(
              loop, [this](const ReceivedMad& mad) { take_response(mad); }, most_waiting_responses),
          requests(loop, [this](const ReceivedMad& mad) { take_request(mad); }, most_waiting_requests) {}

    void start() {
        around_.peers.start({intent_, port_.local_port().guid, [this] { return standing(); },
                             [this] {
                                 if (master() != nullptr) term_->notice_intent();
                             }});
        beat();
        if (intent_.current().config->start_inactive)
            role_.enter(wire::SmState::inactive);
        else
            role_.begin_anew({});
    }

    void stop() {
        if (!role_.begin_to_stop()) return;
        if (term() != nullptr)
            term_->resign();
        else
            role_.finish(true);
    }

    // For any thread.
    void post_order(std::function<Task<>(sm::Order&)> work, OrderCompletion done) {
        commands.post([this, what = std::move(work), then = std::move(done)] {
            orders_.remove_if([](const sm::Order& order) { return order.is_answered(); });
            orders_.emplace_back(around_, [this] { return term(); }, what, then);
        });
    }

    void reload(std::shared_ptr<const Config> files) {
        SharedPolicy* shared = intent_.shared_policy();
        if (shared != nullptr && role_.is_master()) shared->ask_for_own_files();
        rereader_.take_files(std::move(files));
        // Whoever reloads the master has seen what `weft status` says of orders that managers took while apart.
        if (!role_.is_master()) return;
        around_.storage.journal().replace(store::Topic::conflicts, {});
        intent_.revise([](Intent& intent) { intent.withheld_keys = nullptr; });
    }

    sm::TenantOrders& tenant_orders() { return tenant_orders_; }
    void compare_files(std::shared_ptr<const Config> files) {
        intent_.shared_policy()->compare_with(std::move(files));
        intent_.revise([](Intent&) {});
    }

    WriteAccess write_access() {
        return {port_, [this] { return master() != nullptr && !term_->obstacle(); }};
    }
    void answer_for(DeviceWriter& writer) { around_.writers.push_back(&writer); }

    Rereader& rereader() { return rereader_; }
    [[nodiscard]] sm::Master* master() const { return term() != nullptr ? term_->master() : nullptr; }

    [[nodiscard]] ManagerStatus status() const {
        const wire::SmInfo own = role_.own_info();
        const Intent& intent = intent_.current();
        ManagerStatus status{.state = own.state, .settled = own.state == wire::SmState::inactive, .term = terms_};
        status.config = intent.config;
        status.managers = {{port_.local_port().name, own.guid, own.priority, own.state}};
        status.drains = intent.planned->drains.list;
        status.planned = intent.planned;
        status.jobs = intent.jobs;
        status.changes = around_.change_times;
        status.all_smps = all_smps();
        if (term() != nullptr) term_->add_to(status);
        if (const auto lost = port_.trouble()) {
            status.troubles = {*lost};
            status.subnet_is_up = false;
        }
        for (const auto& trouble : {around_.storage.trouble(), intent.files_in_doubt})
            if (trouble) status.troubles.push_back(*trouble);
        tenant_orders_.add_troubles(master(), status.troubles);
        for (const DeviceWriter* writer : around_.writers) {
            status.settled = status.settled && !writer->is_busy();
            if (const auto trouble = writer->trouble()) status.troubles.push_back(*trouble);
        }
        std::ranges::move(around_.peers.troubles(), std::back_inserter(status.troubles));
        status.inherits_policy = intent.inherited.config != nullptr;
        status.peers = around_.peers.statuses();
        for (const PeerStatus& peer : status.peers)
            if (peer.state == wire::SmState::master && !role_.is_master()) status.master_url = peer.url;
        return status;
    }

private:
    [[nodiscard]] Peers::Standing standing() const {
        Peers::Standing standing{role_.state(), to_string(port_.local_port().guid)};
        if (term_) term_->add_to(standing);
        return standing;
    }

    // Null between two terms, and from when one has asked to end.
    [[nodiscard]] sm::Term* term() const { return role_.is_changing_term() ? nullptr : term_.get(); }

    void change_term(std::optional<sm::Role::Beginning> next) {
        earlier_smps_ = all_smps();
        term_.reset();
        if (const auto succeeded = role_.result()) outlets_.finished(*succeeded);
        if (next) term_ = std::make_unique<sm::Term>(around_, ++terms_, *next);
    }

    // Looks for news from the clock, the disk's thread and the port's.
    void beat() {
        heartbeat_.start_after(sm::PauseGuard::beat_interval);
        port_.beat();
        around_.storage.merge_reread();
        intent_.follow_storage();
        tenant_orders_.report_news();
        // A term that went on without its port would blame every device for the silence. And a port that was opened
        // anew is in Init, and another manager may have come meanwhile.
        const std::pair now{port_.reopenings(), port_.trouble().has_value()};
        if (std::exchange(reopenings_and_loss_, now) == now || !term_) return;
        rereader_.mark_stale();
        role_.begin_anew({});
    }

    [[nodiscard]] Scheduler::Counters all_smps() const {
        Scheduler::Counters all = earlier_smps_;
        using Counters = Scheduler::Counters;
        for (const auto field : {&Counters::sent, &Counters::sets, &Counters::timeouts, &Counters::nonsense})
            if (term_) all.*field += term_->devices().smps.counters().*field;
        return all;
    }

    void take_response(const ReceivedMad& mad) {
        role_.count_activity();
        if (term() != nullptr) term_->devices().smps.receive({mad.bytes.data(), mad.size}, mad.timed_out);
    }

    void take_request(const ReceivedMad& mad) {
        role_.count_activity();
        const auto smp = wire::decode<wire::Smp>(mad.bytes);
        const wire::Method method = smp.header.method;
        // A trap that is not repressed is repeated, until a master is ready for it.
        if (method == wire::Method::trap && role_.is_master() && term() != nullptr)
            if (const auto notice = term_->traps().receive(smp, mad.from)) outlets_.forward(*notice);
        if (method != wire::Method::get && method != wire::Method::set) return;

        const std::uint64_t m_key = term_ ? term_->devices().key_for({}) : intent_.current().config->m_key;
        const auto response = smp.header.attribute == wire::SmInfo::id
                                  ? role_.answer(smp, m_key)
                                  : wire::response_to(smp, wire::Status::unsupported_attribute, {});
        if (response) port_.send(mad.from, wire::to_mad(*response), {});
    }

    Outlets outlets_;
    ThrottledLog warnings_;
    sm::PauseGuard port_;
    IntentKeeper intent_;
    Rereader rereader_;
    sm::Role role_;
    Offload planning_;
    sm::PictureKeeper picture_;
    sm::Surroundings around_;
    Timer heartbeat_;
    std::pair<std::uint64_t, bool> reopenings_and_loss_;
    std::uint64_t terms_ = 0;
    std::unique_ptr<sm::Term> term_;
    Scheduler::Counters earlier_smps_;
    sm::TenantOrders tenant_orders_{around_};
    std::list<sm::Order> orders_;

public:
    Mailbox<std::function<void()>> commands;
    Mailbox<Demand> demands;
    Mailbox<ReceivedMad> responses, requests;
};

Manager::Manager(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage, Peers& peers,
                 std::shared_ptr<const Config> config, const Log& log, Outlets outlets)
    : parts_(std::make_unique<Parts>(loop, planning, transport, storage, peers, std::move(config), log,
                                     std::move(outlets))) {}

Manager::~Manager() = default;

WriteAccess Manager::write_access() { return parts_->write_access(); }

void Manager::answer_for(DeviceWriter& writer) { parts_->answer_for(writer); }

void Manager::start() {
    parts_->commands.post([this] { parts_->start(); });
}

void Manager::stop() {
    parts_->commands.post([this] { parts_->stop(); });
}

void Manager::receive(const Incoming& incoming) {
    if (incoming.bytes.size() < wire::mad_header_size) return;
    const auto header = wire::decode<wire::MadHeader>(incoming.bytes);
    if (!incoming.timed_out && !wire::is_response(header.method))
        parts_->requests.post(ReceivedMad(incoming));
    else if (header.mad_class == wire::MadClass::directed_route &&
             !(incoming.timed_out && wire::is_response(header.method)))
        parts_->responses.post(ReceivedMad(incoming));
}

void Manager::demand(Demand demand) { parts_->demands.post(demand); }

void Manager::reconfigure(std::shared_ptr<const Config> config) {
    parts_->commands.post([this, latest = std::move(config)] { parts_->reload(latest); });
}

void Manager::note_files(std::shared_ptr<const Config> config) {
    parts_->commands.post([this, latest = std::move(config)] { parts_->rereader().take_files(latest); });
}

void Manager::compare_files(std::shared_ptr<const Config> config) {
    parts_->commands.post([this, latest = std::move(config)] { parts_->compare_files(latest); });
}

void Manager::refuse_files() {
    parts_->commands.post([this] { parts_->rereader().refuse_files("they have errors, which the log lists"); });
}

void Manager::order_sweep(OrderCompletion done) { parts_->post_order(sm::run_sweep, std::move(done)); }

void Manager::order_reroute(OrderCompletion done) { parts_->post_order(sm::run_reroute, std::move(done)); }

void Manager::order_drain(DrainOrder what, OrderCompletion done) {
    parts_->post_order([what](sm::Order& order) { return sm::run_drain(order, what); }, std::move(done));
}

void Manager::order_undrain(Drain what, OrderCompletion done) {
    parts_->post_order([what](sm::Order& order) { return sm::run_undrain(order, what); }, std::move(done));
}

void Manager::order_ports(PortOrder what, OrderCompletion done) {
    parts_->post_order([what](sm::Order& order) { return sm::run_port_order(order, what); }, std::move(done));
}

void Manager::order_maintenance(MaintenanceOrder what, OrderCompletion done) {
    parts_->post_order([what](sm::Order& order) { return sm::run_maintenance(order, what); }, std::move(done));
}

void Manager::order_handover(Guid successor, OrderCompletion done) {
    parts_->post_order([successor](sm::Order& order) { return sm::run_handover(order, successor); }, std::move(done));
}

void Manager::order_tenant(TenantRequest request, TenantCompletion done) {
    const auto job = std::make_shared<sm::TenantOrders::Job>();
    job->request = std::move(request);
    parts_->post_order([this, job](sm::Order& order) { return parts_->tenant_orders().run(order, job); },
                       [job, then = std::move(done)](OrderOutcome outcome) { then(std::move(outcome), job->effect); });
}

void Manager::order_job(JobOrder what, OrderCompletion done) {
    parts_->post_order([job = std::move(what)](sm::Order& order) { return sm::run_job_order(order, job); },
                       std::move(done));
}

void Manager::set_priority(std::uint8_t priority, OrderCompletion done) {
    parts_->post_order([priority](sm::Order& order) { return sm::run_set_priority(order, priority); }, std::move(done));
}

void Manager::set_sweeping(bool enabled, OrderCompletion done) {
    parts_->post_order([enabled](sm::Order& order) { return sm::run_set_sweeping(order, enabled); }, std::move(done));
}

void Manager::catch_up(OrderCompletion done) { parts_->post_order(sm::run_catch_up, std::move(done)); }

void Manager::order_acceptance(std::vector<store::Edit> edits, OrderCompletion done) {
    parts_->post_order([all = std::move(edits)](sm::Order& order) { return sm::run_acceptance(order, all); },
                       std::move(done));
}

void Manager::read_status(std::function<void(ManagerStatus)> reader) {
    parts_->commands.post([this, read = std::move(reader)] { read(parts_->status()); });
}

ManagerStatus Manager::status() const { return parts_->status(); }

}  // namespace weft
