// This manager's SMInfo state, and the changes of term that go with it. Other managers read that state and command it
// with SMInfo packets, which are answered here.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "intent/peers.hpp"
#include "intent/rereader.hpp"
#include "sm/election/other_managers.hpp"
#include "transport/transport.hpp"
#include "wire/node.hpp"
#include "wire/smp.hpp"

namespace weft::sm {

class Role {
public:
    // How a term is to begin.
    struct Beginning {
        bool as_master = false;
        Guid handed_over_by;
    };
    struct Outlets {
        std::function<void()> left_master;
        // Called from the loop. It ends the term, and begins another if there is a Beginning.
        std::function<void(std::optional<Beginning>)> change_term;
    };

    Role(EventLoop& loop, const Transport& port, const IntentKeeper& intent, Rereader& rereader, const Log& log,
         ThrottledLog& warnings, Outlets outlets);

    [[nodiscard]] wire::SmState state() const { return state_; }
    [[nodiscard]] bool is_master() const { return state_ == wire::SmState::master; }
    [[nodiscard]] wire::SmInfo own_info() const;
    void enter(wire::SmState state);
    void count_activity() { ++activity_; }
    [[nodiscard]] MarkedSmInfo marked_info() const;
    // Its SA answers, and the hosts have been told. That holds for as long as it is the master.
    void begin_to_serve() { is_serving_ = is_master(); }

    // A master that was handed the fabric on purpose keeps it from the managers that stood by then, until they restart
    // or a priority is set, there or here.
    void pass_over(const MarkedSmInfo& other);
    [[nodiscard]] bool passes_over(const MarkedSmInfo& other) const;
    void renew_candidacy();

    // These end the term. That happens later, from the loop, so the term itself may call them.
    void begin_anew(Beginning beginning);
    void finish(bool succeeded);
    [[nodiscard]] bool is_changing_term() const { return change_of_term_.running(); }
    // From now on, no new term begins. False if that was so already.
    bool begin_to_stop() { return !std::exchange(is_stopping_, true); }
    // Set by finish(): whether the process is to exit with success.
    [[nodiscard]] std::optional<bool> result() const { return result_; }

    // The response to a Get or Set of SMInfo. None if the request lacks the local port's `m_key`.
    std::optional<wire::Smp> answer(const wire::Smp& request, std::uint64_t m_key);

    // What the election must remember from one term to the next.
    FollowedMaster followed_master;
    Peers::LastMaster last_master;
    // By the GUID and the candidacy of a manager that has refused the fabric. A restart may have mended that.
    std::map<std::pair<Guid, std::uint32_t>, Instant> no_handover_before;

private:
    using Standing = std::pair<std::uint8_t, std::uint32_t>;  // a priority and a candidacy

    [[nodiscard]] bool is_chosen() const { return chosen_as_ == Standing{config().priority, candidacy_}; }
    [[nodiscard]] const Config& config() const { return *intent_.current().config; }
    bool obey(wire::SmControl control, const MarkedSmInfo& order);
    void become_inactive();

    EventLoop& loop_;
    const Transport& port_;
    const IntentKeeper& intent_;
    Rereader& rereader_;
    const Log& log_;
    ThrottledLog& warnings_;
    Outlets outlets_;
    wire::SmState state_ = wire::SmState::discovering;
    std::uint32_t activity_ = 0;
    std::uint32_t handover_activity_ = 0;  // the sender's ActCount in the last HANDOVER
    std::uint32_t candidacy_ = 0;
    std::optional<Standing> chosen_as_;
    std::map<Guid, Standing> passed_over_;
    bool is_serving_ = false;
    bool is_stopping_ = false;
    std::optional<bool> result_;
    std::optional<Beginning> next_;
    Timer change_of_term_{loop_, [this] { outlets_.change_term(next_); }};
};

}  // namespace weft::sm
