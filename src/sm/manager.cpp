#include "sm/manager.hpp"

#include <algorithm>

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
          outlets_(std::move(outlets)),
          planning_(loop, planning),
          reassign_lids_(config_->reassign_lids),
          change_of_term_(loop, [this] { change_term(); }),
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
        config_ = std::move(config);
        if (term_) term_->reconfigure(config_);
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
        if (term_ && !change_of_term_.running()) term_->add_to(status);
        return status;
    }

private:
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
    std::shared_ptr<const Config> config_;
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

ManagerStatus Manager::status() const { return parts_->status(); }

}  // namespace weft
