// Gets each new M_Key onto the disk before the PortInfo step writes it to a port, and records the keys that ports have
// acknowledged. A slow disk delays the keys, but never a repair.
#pragma once

#include "sm/steps/step.hpp"

namespace weft::sm {

class MKeyStep final : public Step {
public:
    using Step::Step;

    void take_change(const IntentChange& change) override {
        if (change.m_keys) dirty_all_nodes();
    }
    void begin_pass() override {
        for (const PortRef port : devices_.keys.waiting_for_storage()) fabric_.dirty.insert(port.node);
    }
    Task<> prepare_ports(const DirtyPorts& ports) override;
    void end_pass() override { devices_.keys.record(dirty_end_ports(fabric_)); }
    std::string_view lacked_by(PortRef port) override {
        return devices_.keys.waiting_for_storage().contains(port) ? "M_Key" : "";
    }

private:
    void watch_key_storage();

    Timer key_watch_{loop_, [this] { watch_key_storage(); }};
};

}  // namespace weft::sm
