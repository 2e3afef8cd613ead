// Finds out whether a cable between switches fails while routes are being planned. Such a plan would route over the
// dead cable, and keeps its repair waiting.
//
// A trap does not say which port has changed, and most are about hosts, which make no plan useless. So this reads the
// trunks of each switch that gets onto the agenda. It records nothing: the next pass reads them again.
#pragma once

#include <list>
#include <stop_token>

#include "sm/state/subnet.hpp"

namespace weft::sm {

// It lives as long as the wait for one plan. When that wait is given up, as at the end of a term, so is the plan.
class FaultWatch : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;
    FaultWatch(const FaultWatch&) = delete;
    FaultWatch& operator=(const FaultWatch&) = delete;
    ~FaultWatch() { stop_.request_stop(); }

    void start() { watching_ = watch_agenda(); }
    [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

private:
    Task<> watch_agenda();
    Task<> read_trunks(SwitchId id);

    std::stop_source stop_;
    std::list<Task<>> reads_;
    Task<> watching_;
};

}  // namespace weft::sm
