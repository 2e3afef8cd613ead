#include "sm/election/role.hpp"

#include <algorithm>

namespace weft::sm {

using wire::SmControl;
using wire::SmInfo;
using wire::SmState;

Role::Role(EventLoop& loop, const Transport& port, const IntentKeeper& intent, Rereader& rereader, const Log& log,
           ThrottledLog& warnings, Outlets outlets)
    : loop_(loop),
      port_(port),
      intent_(intent),
      rereader_(rereader),
      log_(log),
      warnings_(warnings),
      outlets_(std::move(outlets)) {
    renew_candidacy();
}

SmInfo Role::own_info() const {
    return {port_.local_port().guid, config().sm_key, activity_, config().priority, state_};
}

MarkedSmInfo Role::marked_info() const { return {own_info(), weft_mark, candidacy_, is_chosen(), is_serving_}; }

// The clock tells this run from the last one.
void Role::renew_candidacy() {
    const auto now = static_cast<std::uint32_t>(loop_.now().time_since_epoch() / 1us) | 1U;
    candidacy_ = now == candidacy_ ? now + 2 : now;
}

void Role::pass_over(const MarkedSmInfo& other) {
    passed_over_.try_emplace(other.info.guid, other.info.priority, other.candidacy);
}

bool Role::passes_over(const MarkedSmInfo& other) const {
    const auto found = passed_over_.find(other.info.guid);
    return is_chosen() && found != passed_over_.end() &&
           found->second == Standing{other.info.priority, other.candidacy};
}

void Role::enter(SmState state) {
    if (state == state_) return;
    is_serving_ = false;
    if (state == SmState::standby || state == SmState::inactive) chosen_as_.reset();
    if (std::exchange(state_, state) == SmState::master) outlets_.left_master();
    if (state == SmState::inactive) rereader_.mark_stale();
    // Runbooks search for OpenSM's words to learn which host leads.
    constexpr std::array in_capitals{"NOTACTIVE", "DISCOVERING", "STANDBY", "MASTER"};
    if (!is_stopping_)
        log_.info("Entering {} state. This manager is {}.", in_capitals.at(static_cast<std::size_t>(state)),
                  to_string(state));
}

void Role::begin_anew(Beginning beginning) {
    if (is_stopping_) return;
    enter(beginning.as_master ? SmState::master : SmState::discovering);
    next_ = beginning;
    change_of_term_.start_after({});
}

void Role::finish(bool succeeded) {
    is_stopping_ = true;
    result_ = succeeded;
    become_inactive();
}

void Role::become_inactive() {
    enter(SmState::inactive);
    next_.reset();
    change_of_term_.start_after({});
}

// The local port's M_Key guards SMInfo, and with it the SM_Key, as it guards the port's own attributes.
std::optional<wire::Smp> Role::answer(const wire::Smp& request, std::uint64_t m_key) {
    const bool has_m_key = m_key == 0 || request.m_key == m_key;
    const bool is_set = request.header.method == wire::Method::set;
    if (!has_m_key && (is_set || config().m_key_protection >= 2)) return std::nullopt;
    const bool obeyed = !is_set || obey(static_cast<SmControl>(request.header.modifier),
                                        wire::decode<MarkedSmInfo>(request.payload).checked());
    MarkedSmInfo own = marked_info();
    if (!obeyed || (!has_m_key && config().m_key_protection == 1)) own.info.key = 0;
    return wire::response_to(request, obeyed ? wire::Status::ok : wire::Status::invalid_field, wire::payload_of(own));
}

bool Role::obey(SmControl control, const MarkedSmInfo& order) {
    const SmInfo& sender = order.info;
    // Older OpenSMs hand over without their SM_Key. They stand down all the same, which the next poll shows.
    if (control == SmControl::handover && sender.key == 0 && config().sm_key != 0) return false;
    if (!OtherManagers::is_trusted(config(), sender)) {
        warnings_.report(loop_.now(), sender.guid.value(),
                         {"W1180",
                          fmt::format("An order from the manager with GUID {} was refused: it has another "
                                      "SM_Key, or is not among the allowed managers.",
                                      sender.guid),
                          "Stop it, or if it belongs here, make sm_key and allowed_sm_guids agree."});
        return false;
    }
    if (control == SmControl::acknowledge) return sender.state == SmState::standby;
    if (sender.state != SmState::master || is_stopping_) return false;

    if (control == SmControl::handover && state_ != SmState::inactive) {
        // A repeated handover must not start the work again.
        const bool repeated = state_ == SmState::master && next_ && next_->handed_over_by == sender.guid &&
                              sender.activity == handover_activity_;
        handover_activity_ = sender.activity;
        last_master = {sender.guid, loop_.now()};
        if (repeated) return true;
        begin_anew({.as_master = true, .handed_over_by = sender.guid});
        if (!order.is_chosen) return true;
        chosen_as_ = {config().priority, candidacy_};
        passed_over_.clear();
        pass_over(order);
    } else if (control == SmControl::disable && (state_ == SmState::standby || state_ == SmState::inactive)) {
        become_inactive();
    } else if ((control == SmControl::standby && state_ == SmState::inactive) ||
               (control == SmControl::discover && state_ == SmState::standby)) {
        begin_anew({});
    } else {
        return false;
    }
    return true;
}

}  // namespace weft::sm
