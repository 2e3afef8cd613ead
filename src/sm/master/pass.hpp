// One pass: it turns what discovery has seen into wanted state, and has the steps send the difference in the order that
// hardware needs. A bring-up, a repair, a reload and a takeover are all this one pass.
#pragma once

#include <functional>

#include "sm/addresses/addresses.hpp"
#include "sm/discovery/observer.hpp"
#include "sm/planning/route_planning.hpp"
#include "sm/steps/steps.hpp"

namespace weft::sm {

class Pass : public SubnetAccess {
public:
    enum class Outcome : std::uint8_t {
        complete,    // as far as the devices let it be
        unfinished,  // another pass is due, or will be once a device that failed has been pinged
        impossible,  // the settings cannot work on this fabric, which has been reported
    };
    // Called whenever services should see the fabric anew. With `is_early`, ports are about to go Active.
    using Publish = std::function<void(bool is_early)>;

    Pass(Subnet& subnet, Observer& observer, Addresses& addresses, RoutePlanning& planning, Steps& steps,
         Publish publish)
        : SubnetAccess(subnet),
          observer_(observer),
          addresses_(addresses),
          planning_(planning),
          steps_(steps),
          publish_(std::move(publish)) {}

    Task<Outcome> run();

private:
    Task<bool> read_lfts();
    Task<bool> plan_and_prepare_ports(Transition& transition);
    Task<bool> install_routes(const Transition& transition);
    [[nodiscard]] bool awaits_a_switch() const;

    Observer& observer_;
    Addresses& addresses_;
    RoutePlanning& planning_;
    Steps& steps_;
    Publish publish_;
};

}  // namespace weft::sm
