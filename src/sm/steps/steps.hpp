// All steps of a term, in the order in which each stage of a pass runs them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sm/steps/lft/lft_step.hpp"
#include "sm/steps/port_info/port_info_step.hpp"
#include "sm/steps/virtual_ports/virtual_port_step.hpp"

namespace weft::sm {

class Steps : public SubnetAccess {
public:
    explicit Steps(Subnet& subnet);

    [[nodiscard]] auto begin() const { return steps_.begin(); }
    [[nodiscard]] auto end() const { return steps_.end(); }
    // A pass calls these two directly: it writes the LFTs and activates ports between the stages that all steps share.
    [[nodiscard]] LftStep& lft() const { return *lft_; }
    [[nodiscard]] PortInfoStep& port_info() const { return *port_info_; }
    // A head start runs this one and the PortInfo step before the first pass.
    [[nodiscard]] PkeyStep& pkeys() const { return *pkeys_; }
    // It reads before LIDs are assigned, and writes once the physical ports are Active.
    [[nodiscard]] VirtualPortStep& virtual_ports() const { return *virtual_ports_; }

    // Marks dirty the nodes that the new settings touch, and no others.
    void take_change(const IntentChange& change);
    // "P_Keys and QoS tables", or empty.
    [[nodiscard]] std::string lacked_by(PortRef port) const;

private:
    template <class Kind, class... Others>
    Kind* add(Others&... others) {
        return static_cast<Kind*>(steps_.emplace_back(std::make_unique<Kind>(subnet_, others...)).get());
    }

    std::vector<std::unique_ptr<Step>> steps_;
    PkeyStep* pkeys_;
    LftStep* lft_;
    PortInfoStep* port_info_;
    VirtualPortStep* virtual_ports_;
};

}  // namespace weft::sm
