// The service that keeps annex A10's settings on every switch and adapter port, while this manager is the master. It
// decides which port is visited when: at once if the port or the settings are new, and otherwise now and then.
#pragma once

#include "base/mailbox.hpp"
#include "congestion/tally.hpp"
#include "snapshot/device_writer.hpp"
#include "snapshot/service.hpp"

namespace weft::congestion {

// Its loop must be the manager's. Only receive() is for another thread.
class CongestionManager final : public Service, public DeviceWriter {
public:
    CongestionManager(const ServiceSetup& setup, const WriteAccess& access, store::Journal& journal);

    void publish(std::shared_ptr<const Snapshot> snapshot) override;
    [[nodiscard]] std::optional<wire::MadClass> mad_class() const override {
        return wire::MadClass::congestion_control;
    }
    void receive(const Incoming& incoming) override { replies_.post(ReceivedMad(incoming)); }
    void yield(bool manager_is_busy) override;

    void check_again(Scope scope) override;
    [[nodiscard]] bool is_busy() const override { return !due_.empty(); }
    [[nodiscard]] Diagnostics left_undone() const override;
    [[nodiscard]] std::optional<Diagnostic> trouble() const override;

private:
    struct Agent {
        Lid lid;  // none while the port is not to be visited
        std::uint8_t resets = 0;
        bool is_visited = false;  // since it came, or was reset
        Duration retry_delay{};
        Instant next_visit;  // its place in `later_`
    };

    // Lets nothing out while the manager must not write, not even a retry in the middle of a visit.
    struct GuardedPacing final : Pacing {
        explicit GuardedPacing(std::function<bool()> guard) : may_write(std::move(guard)) {}
        bool has_room(InFlight in_flight) override { return Pacing::has_room(in_flight) && may_write(); }

        std::function<bool()> may_write;
    };

    void forget_all();
    void follow_port(EndPortId port);
    void cancel(EndPortId port);
    void make_due(EndPortId port);
    void start_visits();
    Task<> visit(EndPortId port);
    void plan_next_visit(EndPortId port, const VisitResult& result);

    EventLoop& loop_;
    GuardedPacing pacing_;
    RequestEngine engine_;
    Tally tally_;

    std::shared_ptr<const Snapshot> snapshot_;  // null while there is nothing to keep
    std::optional<Attributes> wanted_;
    bool has_bad_value_ = false;
    bool manager_is_busy_ = false;
    bool is_first_round_ = false;  // of this term, or of these settings
    Indexed<EndPortId, Agent> agents_;
    std::set<EndPortId> due_;                        // each stays until its visit has ended
    std::set<std::pair<Instant, EndPortId>> later_;  // retries and audits
    std::map<EndPortId, Task<>> visits_;

    Timer starter_{loop_, [this] { start_visits(); }};
    Mailbox<ReceivedMad> replies_;
};

}  // namespace weft::congestion
