// The Transport that a subnet manager gets on a simulated port. It registers the agents that it would with a real
// kernel.
#include <map>
#include <thread>

#include "base/mailbox.hpp"
#include "sim/world.hpp"

namespace weft::sim {
namespace {

using wire::MadClass;
using wire::Method;

std::vector<Registration> manager_registrations() {
    const std::vector subnet{Method::get, Method::set, Method::trap, Method::trap_repress};
    return {{MadClass::directed_route, 1, false, subnet},
            {MadClass::lid_routed, 1, false, subnet},
            {MadClass::administration,
             2,
             true,
             {Method::get, Method::set, Method::get_table, Method::get_multi, Method::delete_record}},
            {MadClass::performance, 1, false, {}},
            {MadClass::congestion_control, 2, false, {}}};
}

class ManagerPort final : public Transport {
public:
    ManagerPort(Fabric& fabric, EventLoop& loop, PortRef at, const DeviceHistory& history)
        : fabric_(fabric),
          at_(at),
          history_(history),
          local_{fabric.topology().name(at), fabric[at].guid, at.port},
          from_other_threads_(loop, [this](Outgoing& posted) { send(posted.to, posted.mad, posted.retry_policy); }) {}

    ~ManagerPort() override {
        if (is_sm_) fabric_.set_is_sm(at_, false);
    }

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }

    void start(Receiver receiver) override {
        agents_.clear();
        for (const Registration& registration : manager_registrations())
            agents_[registration.mad_class] = fabric_.register_agent(at_, registration, receiver);
    }

    void stop() override { agents_.clear(); }

    Result<Done> set_is_sm(bool is_sm) override {
        if (is_sm != is_sm_ && !fabric_.set_is_sm(at_, is_sm))
            return Diagnostic{"E6001", fmt::format("another subnet manager holds the simulated {}", local_.name),
                              "Stop it, or choose another port."};
        is_sm_ = is_sm;
        return Done{};
    }

    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        if (std::this_thread::get_id() != loop_thread_)
            return from_other_threads_.post({to, {mad.begin(), mad.end()}, retry_policy});
        const auto agent = agents_.find(mad.size() > 1 ? MadClass{mad[1]} : MadClass::lid_routed);
        return agent != agents_.end() && agent->second && agent->second->send(to, mad, retry_policy) == std::errc{};
    }

    // As with libibumad, the port is lost while its device is being reset.
    [[nodiscard]] std::optional<Diagnostic> trouble() const override {
        if (fabric_[at_.node].powered) return std::nullopt;
        return Diagnostic{"E6017", fmt::format("the simulated {} has no power", local_.name), "Power it on."};
    }
    [[nodiscard]] std::uint64_t reopenings() const override { return (history_.boots / 2) - earlier_resets_; }

private:
    struct Outgoing {
        Address to;
        std::vector<std::uint8_t> mad;
        RetryPolicy retry_policy;
    };

    Fabric& fabric_;
    PortRef at_;
    const DeviceHistory& history_;
    unsigned earlier_resets_ = history_.boots / 2;
    LocalPort local_;
    std::map<MadClass, std::unique_ptr<Agent>> agents_;
    bool is_sm_ = false;
    std::thread::id loop_thread_ = std::this_thread::get_id();
    Mailbox<Outgoing> from_other_threads_;
};

}  // namespace

std::unique_ptr<Transport> Fabric::open_port(PortRef at) {
    return std::make_unique<ManagerPort>(*this, world_->loop, world_->end_port(at), world_->histories[at.node]);
}

}  // namespace weft::sim
