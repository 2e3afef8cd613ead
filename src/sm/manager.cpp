#include "sm/manager.hpp"

#include <algorithm>

#include "sm/orders.hpp"
#include "sm/term.hpp"

namespace weft {
namespace {

using wire::Method;
using wire::SmControl;
using wire::SmInfo;
using wire::SmState;

// Responses have a mailbox of their own, so that a flood of traps cannot crowd them out.
constexpr std::size_t most_waiting_requests = 4096;
constexpr std::size_t most_waiting_responses = 4096;

struct Letter {
    Address from;
    wire::Mad bytes{};
    std::uint16_t size = 0;
    bool timed_out = false;
};

}  // namespace

class Manager::Parts final : private Term::Office, private Orders::Office {
public:
    Parts(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage,
          std::shared_ptr<const Config> config, const Log& log, Outlets outlets)
        : warnings_(log),
          pause_guard_(loop, transport),
          around_{loop, pause_guard_, storage, log, warnings_},
          outlets_(std::move(outlets)),
          intent_(std::move(config), storage,
                  [this] {
                      if (term_) term_->notice_intent();
                  }),
          rereader_(loop, storage, intent_, log, outlets_.read_files),
          planning_(loop, planning),
          reassign_lids_(this->config().reassign_lids),
          heartbeat_(loop, [this] { beat(); }),
          change_of_term_(loop, [this] { change_term(); }),
          orders(loop, storage, intent_, *this),
          commands(loop, [](const std::function<void()>& command) { command(); }),
          demands(loop, [this](const Demand& demand) { take_demand(demand); }),
          responses(
              loop, [this](const Letter& letter) { take_response(letter); }, most_waiting_responses),
          requests(loop, [this](const Letter& letter) { take_request(letter); }, most_waiting_requests) {}

    void start() {
        beat();
        if (config().start_inactive)
            enter(SmState::inactive);
        else
            begin_anew({});
    }

    void stop() {
        if (std::exchange(stopping_, true)) return;
        if (term_ && !change_of_term_.running())
            term_->resign();
        else
            finish(true);
    }

    Rereader& rereader() override { return rereader_; }

    // Null unless this manager is the master.
    Term* reign() { return state_ == SmState::master ? term() : nullptr; }

    [[nodiscard]] ManagerStatus status() const {
        ManagerStatus status{.state = state_, .settled = state_ == SmState::inactive, .term = terms_};
        status.config = intent_.current().config;
        status.managers = {{around_.transport.local_port().name, own_info().guid, config().priority, state_}};
        status.drains = intent_.current().drains.list;
        status.changes = change_times;
        status.all_smps = all_smps();
        if (term_ && !change_of_term_.running()) term_->add_to(status);
        if (const auto lost = around_.transport.trouble()) {
            status.troubles = {*lost};
            status.subnet_is_up = false;
        }
        for (const auto& trouble : {around_.storage.trouble(), intent_.current().files_in_doubt})
            if (trouble) status.troubles.push_back(*trouble);
        return status;
    }

private:
    [[nodiscard]] const Config& config() const { return *intent_.current().config; }
    IntentKeeper& intent() override { return intent_; }
    PauseGuard& pause_guard() override { return pause_guard_; }
    [[nodiscard]] SmState state() const override { return state_; }
    Term* term() override { return change_of_term_.running() ? nullptr : term_.get(); }
    [[nodiscard]] std::uint64_t term_number() const override { return terms_; }

    // Looks at what other threads and the clock have to tell.
    void beat() {
        heartbeat_.start_after(PauseGuard::beat_interval);
        pause_guard_.beat();
        around_.storage.absorb();
        intent_.follow_storage();
        // A port that was opened anew is in Init, and another manager may have come meanwhile.
        const std::uint64_t reopenings = around_.transport.reopenings();
        if (std::exchange(reopenings_, reopenings) == reopenings || !term_) return;
        rereader_.mark_stale();
        begin_anew({});
    }

    [[nodiscard]] Scheduler::Counters all_smps() const {
        Scheduler::Counters all = earlier_smps_;
        using Counters = Scheduler::Counters;
        for (const auto field : {&Counters::sent, &Counters::sets, &Counters::timeouts, &Counters::nonsense})
            if (term_) all.*field += term_->context.smps.counters().*field;
        return all;
    }

    [[nodiscard]] SmInfo own_info() const override {
        return {around_.transport.local_port().guid, config().sm_key, activity_, config().priority, state_};
    }

    void enter(SmState state) override {
        if (state == state_) return;
        if (state_ == SmState::master) outlets_.publish(nullptr);
        state_ = state;
        if (state != SmState::master) set_busy(false);
        if (state == SmState::inactive) rereader_.mark_stale();
        // Runbooks search for OpenSM's words to learn which host leads.
        constexpr std::array in_capitals{"NOTACTIVE", "DISCOVERING", "STANDBY", "MASTER"};
        if (!stopping_)
            around_.log.info("Entering {} state. This manager is {}.", in_capitals.at(static_cast<std::size_t>(state)),
                             to_string(state));
    }

    void publish(std::shared_ptr<const Snapshot> snapshot) override {
        reassign_lids_ = false;
        if (state_ == SmState::master) outlets_.publish(std::move(snapshot));
    }

    void set_busy(bool busy) override {
        if (outlets_.busy) outlets_.busy(busy);
    }

    void begin_anew(Term::Beginning beginning) override {
        if (stopping_) return;
        enter(beginning.as_master ? SmState::master : SmState::discovering);
        next_ = beginning;
        change_of_term_.start_after({});
    }

    void finish(bool succeeded) override {
        stopping_ = true;
        succeeded_ = succeeded;
        retire();
    }

    void retire() {
        enter(SmState::inactive);
        next_.reset();
        change_of_term_.start_after({});
    }

    void change_term() {
        earlier_smps_ = all_smps();
        term_.reset();
        if (stopping_) outlets_.finished(succeeded_);
        if (!next_) return;
        next_->reassign_lids = reassign_lids_;
        Term::Office& office = *this;
        term_ = std::make_unique<Term>(around_, planning_, office, ++terms_, *next_);
        term_->context.on_warning = [this](const Diagnostic& warning) { orders.hear(warning); };
    }

    void take_demand(const Demand& demand) {
        // Until its first snapshot the SA speaks of an earlier term, and it says all that again.
        if (const auto* complete = std::get_if<DemandsComplete>(&demand); complete && complete->term != terms_) return;
        if (Term* term = reign(); term != nullptr && term->context.routes) term->reconciler->demand(demand);
    }

    void take_response(const Letter& letter) {
        ++activity_;
        if (term_ && !change_of_term_.running())
            term_->context.smps.receive({letter.bytes.data(), letter.size}, letter.timed_out);
    }

    void take_request(const Letter& letter) {
        ++activity_;
        const auto smp = wire::decode<wire::Smp>(letter.bytes);
        const Method method = smp.header.method;
        if (method == Method::trap) {
            take_trap(smp, letter.from);
        } else if (method != Method::get && method != Method::set) {
            return;
        } else if (smp.header.attribute == SmInfo::id) {
            take_sm_info(smp, letter.from);
        } else {
            reply(wire::response_to(smp, wire::Status::unsupported_attribute, {}), letter.from);
        }
    }

    void reply(const wire::Smp& smp, const Address& to) const { around_.transport.send(to, wire::to_mad(smp), {}); }

    void take_trap(wire::Smp smp, const Address& from) {
        Term* term = reign();
        // Left unrepressed, it is repeated until we are ready for it.
        if (term == nullptr || !term->context.fabric.own || smp.header.attribute != wire::Notice::id) return;
        const FabricState& fabric = term->context.fabric;
        const EndPortId sender = from.lid == Lid{} ? fabric.own_end_port() : fabric.topology.owner_of(from.lid);
        const bool is_known = sender && fabric.is_present(fabric.topology[sender].at);
        smp.header.method = Method::trap_repress;
        smp.m_key = term->context.key_for(is_known ? fabric.target_of(fabric.topology[sender].at) : Target{});
        Address back = from;
        // The local port's traps come from LID 0, to which nothing can be sent.
        if (from.lid == Lid{}) back.lid = fabric[fabric.own].info.lid;
        if (back.lid.is_unicast()) reply(smp, back);

        const auto notice = wire::decode<wire::Notice>(smp.payload);
        if (term->traps.take(notice, from.lid)) outlets_.forward(notice);
    }

    // The local port's M_Key guards SMInfo, and with it the SM_Key, as it guards the port's own attributes.
    void take_sm_info(const wire::Smp& smp, const Address& from) {
        const std::uint64_t m_key = term_ ? term_->context.key_for({}) : config().m_key;
        const bool has_m_key = m_key == 0 || smp.m_key == m_key;
        const bool is_set = smp.header.method == Method::set;
        if (!has_m_key && (is_set || config().m_key_protection >= 2)) return;

        const bool obeyed =
            !is_set || obey(static_cast<SmControl>(smp.header.modifier), wire::decode<SmInfo>(smp.payload));
        SmInfo info = own_info();
        if (!obeyed || (!has_m_key && config().m_key_protection == 1)) info.key = 0;
        wire::SmpPayload payload = wire::payload_of(info);
        std::ranges::copy(prompt_answers_mark, payload.begin() + prompt_answers_offset);
        reply(wire::response_to(smp, obeyed ? wire::Status::ok : wire::Status::invalid_field, payload), from);
    }

    bool obey(SmControl control, const SmInfo& sender) {
        // Older OpenSMs hand over without their key. They stand down all the same, which the next poll shows.
        if (control == SmControl::handover && sender.key == 0 && config().sm_key != 0) return false;
        if (!Roster::is_trusted(config(), sender)) {
            warnings_.report(around_.loop.now(), sender.guid.value(),
                             {"W1180",
                              fmt::format("An order from the manager with GUID {} was refused: it has another "
                                          "SM_Key, or is not among the allowed managers.",
                                          sender.guid),
                              "Stop it, or if it belongs here, make sm_key and allowed_sm_guids agree."});
            return false;
        }
        if (control == SmControl::acknowledge) return sender.state == SmState::standby;
        if (sender.state != SmState::master || stopping_) return false;

        if (control == SmControl::handover && state_ != SmState::inactive) {
            // A repeated handover must not start the work again.
            const bool repeated = state_ == SmState::master && next_ && next_->handed_over_by == sender.guid &&
                                  sender.activity == handover_activity_;
            handover_activity_ = sender.activity;
            if (!repeated) begin_anew({.as_master = true, .handed_over_by = sender.guid});
        } else if (control == SmControl::disable && (state_ == SmState::standby || state_ == SmState::inactive)) {
            retire();
        } else if ((control == SmControl::standby && state_ == SmState::inactive) ||
                   (control == SmControl::discover && state_ == SmState::standby)) {
            begin_anew({});
        } else {
            return false;
        }
        return true;
    }

    ThrottledLog warnings_;
    PauseGuard pause_guard_;
    Surroundings around_;
    Outlets outlets_;
    IntentKeeper intent_;
    Rereader rereader_;
    Offload planning_;

    SmState state_ = SmState::discovering;
    std::uint32_t activity_ = 0;
    std::uint32_t handover_activity_ = 0;
    bool reassign_lids_;
    bool stopping_ = false;
    bool succeeded_ = true;

    std::uint64_t terms_ = 0;
    std::optional<Term::Beginning> next_;
    std::uint64_t reopenings_ = 0;
    Timer heartbeat_, change_of_term_;
    std::unique_ptr<Term> term_;
    Scheduler::Counters earlier_smps_;

public:
    Orders orders;
    Mailbox<std::function<void()>> commands;
    Mailbox<Demand> demands;
    Mailbox<Letter> responses, requests;
};

Manager::Manager(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage,
                 std::shared_ptr<const Config> config, const Log& log, Outlets outlets)
    : parts_(std::make_unique<Parts>(loop, planning, transport, storage, std::move(config), log, std::move(outlets))) {}

Manager::~Manager() = default;

void Manager::start() {
    parts_->commands.post([this] { parts_->start(); });
}

void Manager::stop() {
    parts_->commands.post([this] { parts_->stop(); });
}

void Manager::receive(const Incoming& incoming) {
    if (incoming.bytes.size() < wire::mad_header_size) return;
    Letter letter{.from = incoming.from,
                  .size = static_cast<std::uint16_t>(std::min(incoming.bytes.size(), wire::mad_size)),
                  .timed_out = incoming.timed_out};
    std::ranges::copy(incoming.bytes.first(letter.size), letter.bytes.begin());
    const auto header = wire::decode<wire::MadHeader>(letter.bytes);
    if (!incoming.timed_out && !wire::is_response(header.method))
        parts_->requests.post(letter);
    else if (header.mad_class == wire::MadClass::directed_route &&
             !(incoming.timed_out && wire::is_response(header.method)))
        parts_->responses.post(letter);
}

void Manager::demand(Demand demand) { parts_->demands.post(demand); }

void Manager::reconfigure(std::shared_ptr<const Config> config) {
    parts_->commands.post([this, latest = std::move(config)] { parts_->rereader().take_files(latest); });
}

void Manager::refuse_files() {
    parts_->commands.post([this] { parts_->rereader().refuse_files("they have errors, which the log lists"); });
}

void Manager::order_sweep(OrderCompletion done) {
    parts_->commands.post([this, then = std::move(done)] { parts_->orders.sweep(then); });
}

void Manager::order_reroute(OrderCompletion done) {
    parts_->commands.post([this, then = std::move(done)] { parts_->orders.reroute(then); });
}

void Manager::order_drain(Drain what, OrderCompletion done) {
    parts_->commands.post([this, what, then = std::move(done)] { parts_->orders.drain(what, then); });
}

void Manager::order_undrain(Drain what, OrderCompletion done) {
    parts_->commands.post([this, what, then = std::move(done)] { parts_->orders.undrain(what, then); });
}

void Manager::set_priority(std::uint8_t priority, OrderCompletion done) {
    parts_->commands.post([this, priority, then = std::move(done)] { parts_->orders.set_priority(priority, then); });
}

void Manager::set_sweeping(bool enabled, OrderCompletion done) {
    parts_->commands.post([this, enabled, then = std::move(done)] { parts_->orders.set_sweeping(enabled, then); });
}

void Manager::catch_up(OrderCompletion done) {
    parts_->commands.post([this, then = std::move(done)] { parts_->orders.catch_up(then); });
}

void Manager::forget_lost_cables() {
    parts_->commands.post([this] {
        if (Term* term = parts_->reign()) term->forget_lost_cables();
    });
}

void Manager::read_status(std::function<void(ManagerStatus)> reader) {
    parts_->commands.post([this, read = std::move(reader)] { read(parts_->status()); });
}

ManagerStatus Manager::status() const { return parts_->status(); }

}  // namespace weft
