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

class Manager::Parts final : private Term::Office {
public:
    Parts(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage,
          std::shared_ptr<const Config> config, const Log& log, Outlets outlets)
        : warnings_(log),
          around_{loop, transport, storage, log, warnings_},
          config_(std::move(config)),
          as_read_(config_),
          outlets_(std::move(outlets)),
          planning_(loop, planning),
          reassign_lids_(config_->reassign_lids),
          change_of_term_(loop, [this] { change_term(); }),
          orders_(loop),
          commands(loop, [](const std::function<void()>& command) { command(); }),
          demands(loop, [this](const Demand& demand) { take_demand(demand); }),
          responses(
              loop, [this](const Letter& letter) { take_response(letter); }, most_waiting_responses),
          requests(loop, [this](const Letter& letter) { take_request(letter); }, most_waiting_requests) {}

    void start() {
        if (config_->start_inactive)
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

    void reconfigure(std::shared_ptr<const Config> config) {
        if (config->priority != as_read_->priority) priority_.reset();
        const bool must_renew_leases = config->m_key != 0 && config->m_key_lease_seconds > 0;
        if (config->sweep_interval != as_read_->sweep_interval || must_renew_leases) sweeping_ = true;
        as_read_ = std::move(config);
        apply_settings();
    }

    void drain(Drain what, const Completion& done) {
        const bool is_new = std::ranges::count(around_.storage.drains(), what) == 0;
        const auto give = [&](Term& term) {
            auto admitted = term.reconciler.hold_outs().admit(what);
            if (admitted) set_drained(what, true);
            return admitted;
        };
        // Left in force, a drain that cannot be routed would stop every later repair too.
        order(give, [this, what, is_new, done](const Result<Done>& outcome) {
            if (!outcome && is_new && std::ranges::count(around_.storage.drains(), what) > 0) set_drained(what, false);
            done(outcome);
        });
    }

    // Gives the order to the master's term, and follows the pass that carries it out.
    void order(const std::function<Result<Done>(Term&)>& give, const Completion& done) {
        Term* term = reign();
        if (term == nullptr)
            return done(Diagnostic{"E8106", fmt::format("this manager is {}, not the master.", to_string(state_)),
                                   "Give the order to the master, which `weft status` names."});
        if (const auto given = give(*term); !given) return done(given);
        orders_.follow([this, number = terms_, pass = term->call_for_pass()] { return progress_of(number, pass); },
                       done);
    }

    void catch_up(const Completion& done) {
        if (reign() == nullptr) return done(Done{});
        // A manager that the new settings have made a standby has obeyed them.
        order([](Term&) { return Done{}; },
              [this, done](const Result<Done>& outcome) { done(reign() == nullptr ? Done{} : outcome); });
    }

    Result<Done> undrain(const Topology& topology, Drain what) {
        std::vector<Drain> drains = around_.storage.drains();
        const PortRef end{topology.find_node(what.node), what.port};
        const PortRef peer = end && topology[end.node].ports.has(end.port) ? topology[end].peer : PortRef{};
        if (std::erase(drains, what) + (peer ? std::erase(drains, Drain{topology[peer.node].guid, peer.port}) : 0) == 0)
            return Diagnostic{"E8107", "no such drain is in force.",
                              "`weft status` lists the drains. A switch that was drained whole is undrained whole."};
        around_.storage.save_drains(std::move(drains));
        return Done{};
    }

    void set_priority(std::uint8_t priority, const Completion& done) {
        priority_ = std::min<std::uint8_t>(priority, 15);
        apply_settings();
        const auto progress = [this]() -> std::optional<Result<Done>> {
            if (state_ == SmState::inactive || (term_ && !change_of_term_.running() && term_->has_rightful_role()))
                return Done{};
            return std::nullopt;
        };
        orders_.follow(progress, done);
    }

    void set_sweeping(bool enabled, const Completion& done) {
        if (!enabled && config_->m_key != 0 && config_->m_key_lease_seconds > 0)
            return done(Diagnostic{"E8108", "without sweeps the M_Key leases would run out, and ports lose their keys.",
                                   "Set m_key_lease_period to 0 first."});
        sweeping_ = enabled;
        apply_settings();
        catch_up(done);
    }

    void set_drained(Drain what, bool drained) {
        std::vector<Drain> drains = around_.storage.drains();
        std::erase(drains, what);
        if (drained) drains.push_back(what);
        around_.storage.save_drains(std::move(drains));
        if (term_) term_->context.agenda.alarm.ring();
    }

    // Null unless this manager is the master.
    Term* reign() { return state_ == SmState::master && !change_of_term_.running() ? term_.get() : nullptr; }

    [[nodiscard]] ManagerStatus status() const {
        ManagerStatus status{.state = state_, .settled = state_ == SmState::inactive, .term = terms_};
        status.config = config_;
        status.managers = {{around_.transport.local_port().name, own_info().guid, config_->priority, state_}};
        status.drains = around_.storage.drains();
        status.changes = change_times;
        status.all_smps = all_smps();
        if (term_ && !change_of_term_.running()) term_->add_to(status);
        return status;
    }

private:
    void apply_settings() {
        config_ = as_read_;
        if (priority_ || !sweeping_) {
            Config changed = *as_read_;
            changed.priority = priority_.value_or(changed.priority);
            changed.sweep_interval = sweeping_ ? changed.sweep_interval : 0s;
            changed.sweep_on_trap = sweeping_ && changed.sweep_on_trap;
            config_ = std::make_shared<const Config>(std::move(changed));
        }
        if (term_) term_->reconfigure(config_);
    }

    std::optional<Result<Done>> progress_of(std::uint64_t term, std::uint64_t pass) {
        const auto outcome = term == terms_ && term_ ? term_->outcome_of(pass) : std::nullopt;
        if (outcome == Reconciler::Outcome::complete) return Done{};
        if (outcome)
            return Diagnostic{"E8109", "the fabric cannot be set up as asked, and keeps the routes that it has.",
                              "`weft events` says why."};
        if (term == terms_ && reign() != nullptr) return std::nullopt;
        return Diagnostic{"E8110", "the manager changed its role before the change was on the fabric.",
                          "Look at `weft status`, and give the order to the master."};
    }

    [[nodiscard]] Scheduler::Counters all_smps() const {
        Scheduler::Counters all = earlier_smps_;
        using Counters = Scheduler::Counters;
        for (const auto field : {&Counters::sent, &Counters::sets, &Counters::timeouts, &Counters::nonsense})
            if (term_) all.*field += term_->context.smps.counters().*field;
        return all;
    }

    [[nodiscard]] SmInfo own_info() const override {
        return {around_.transport.local_port().guid, config_->sm_key, activity_, config_->priority, state_};
    }

    void enter(SmState state) override {
        if (state == state_) return;
        if (state_ == SmState::master) outlets_.publish(nullptr);
        state_ = state;
        if (!stopping_ && state != SmState::discovering) around_.log.info("This manager is {}.", to_string(state));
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
        Office& office = *this;
        term_ = std::make_unique<Term>(around_, config_, planning_, office, ++terms_, *next_);
    }

    void take_demand(const Demand& demand) {
        // Until its first snapshot the SA speaks of an earlier term, and it says all that again.
        if (const auto* complete = std::get_if<DemandsComplete>(&demand); complete && complete->term != terms_) return;
        if (Term* term = reign(); term != nullptr && term->context.routes) term->reconciler.demand(demand);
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
        const std::uint64_t m_key = term_ ? term_->context.key_for({}) : config_->m_key;
        const bool has_m_key = m_key == 0 || smp.m_key == m_key;
        const bool is_set = smp.header.method == Method::set;
        if (!has_m_key && (is_set || config_->m_key_protection >= 2)) return;

        const bool obeyed =
            !is_set || obey(static_cast<SmControl>(smp.header.modifier), wire::decode<SmInfo>(smp.payload));
        SmInfo info = own_info();
        if (!obeyed || (!has_m_key && config_->m_key_protection == 1)) info.key = 0;
        reply(wire::response_to(smp, obeyed ? wire::Status::ok : wire::Status::invalid_field, wire::payload_of(info)),
              from);
    }

    bool obey(SmControl control, const SmInfo& sender) {
        // Older OpenSMs hand over without their key. They stand down all the same, which the next poll shows.
        if (control == SmControl::handover && sender.key == 0 && config_->sm_key != 0) return false;
        if (!Roster::is_trusted(*config_, sender)) {
            warnings_.report(around_.loop.now(), sender.guid.value(),
                             {"W1180",
                              fmt::format("An order from the manager with GUID {} was refused: it has another "
                                          "SM_Key, or is not among the allowed managers.",
                                          sender.guid),
                              "Stop it, or if it belongs here, make sm_key and allowed_managers agree."});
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
    Surroundings around_;
    std::shared_ptr<const Config> config_, as_read_;  // the first has the operator's changes
    std::optional<std::uint8_t> priority_;
    bool sweeping_ = true;
    Outlets outlets_;
    Offload planning_;

    SmState state_ = SmState::discovering;
    std::uint32_t activity_ = 0;
    std::uint32_t handover_activity_ = 0;
    bool reassign_lids_;
    bool stopping_ = false;
    bool succeeded_ = true;

    std::uint64_t terms_ = 0;
    std::optional<Term::Beginning> next_;
    Timer change_of_term_;
    std::unique_ptr<Term> term_;
    Scheduler::Counters earlier_smps_;
    Orders orders_;

public:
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
    parts_->commands.post([this, latest = std::move(config)] { parts_->reconfigure(latest); });
}

void Manager::sweep() {
    parts_->commands.post([this] {
        if (Term* term = parts_->reign()) term->context.agenda.look_at_everything();
    });
}

void Manager::reroute() {
    parts_->commands.post([this] {
        if (Term* term = parts_->reign()) term->reconciler.reroute();
    });
}

void Manager::drain(Drain what) {
    parts_->commands.post([this, what] { parts_->set_drained(what, true); });
}

void Manager::undrain(Drain what) {
    parts_->commands.post([this, what] { parts_->set_drained(what, false); });
}

void Manager::order_sweep(Completion done) {
    const auto give = [](Term& term) {
        term.context.agenda.look_at_everything();
        return Done{};
    };
    parts_->commands.post([this, give, then = std::move(done)] { parts_->order(give, then); });
}

void Manager::order_reroute(Completion done) {
    const auto give = [](Term& term) {
        term.reconciler.reroute();
        term.context.note_change("a new routing was asked for");
        return Done{};
    };
    parts_->commands.post([this, give, then = std::move(done)] { parts_->order(give, then); });
}

void Manager::order_drain(Drain what, Completion done) {
    parts_->commands.post([this, what, then = std::move(done)] { parts_->drain(what, then); });
}

void Manager::order_undrain(Drain what, Completion done) {
    const auto give = [this, what](Term& term) { return parts_->undrain(term.context.fabric.topology, what); };
    parts_->commands.post([this, give, then = std::move(done)] { parts_->order(give, then); });
}

void Manager::set_priority(std::uint8_t priority, Completion done) {
    parts_->commands.post([this, priority, then = std::move(done)] { parts_->set_priority(priority, then); });
}

void Manager::set_sweeping(bool enabled, Completion done) {
    parts_->commands.post([this, enabled, then = std::move(done)] { parts_->set_sweeping(enabled, then); });
}

void Manager::catch_up(Completion done) {
    parts_->commands.post([this, then = std::move(done)] { parts_->catch_up(then); });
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
