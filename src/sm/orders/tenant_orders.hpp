// Orders about tenants. A cloud gives many at once, so all that are waiting go into one version of the intent, each
// whole or not at all. An order then waits only for the ports that it concerns.
#pragma once

#include "intent/tenant_request.hpp"
#include "sm/orders/order.hpp"

namespace weft::sm {

class TenantOrders {
public:
    struct Job {
        TenantRequest request;
        TenantEffect effect;

        bool is_queued = false;
        bool awaits_its_key = false;  // to be queued again, once the key is safely recorded as a tenant's
        bool was_there = false;
        bool erases_again = false;  // a tenant that an earlier request has deleted
        std::optional<Diagnostic> refusal;
        Diagnostics warnings;
        bool pass_has_concluded = false;
        std::optional<Diagnostics> left;  // set by the pass that installed it
    };

    explicit TenantOrders(Surroundings& around) : around_(around) {}

    Task<> run(Order& order, std::shared_ptr<Job> job);

    // Logs what has befallen the tenants without an order: by a new file, or by a merge with a peer.
    void report_news();
    // `master` may be null.
    void add_troubles(Master* master, Diagnostics& troubles) const;

private:
    Task<> await_verdict(Order& order, std::shared_ptr<Job> job);
    void decide_all(Master& master);

    Surroundings& around_;
    std::vector<std::shared_ptr<Job>> queue_;
    std::uint64_t reported_version_ = 0;
    std::set<Pkey> reported_as_suspended_;
};

}  // namespace weft::sm
