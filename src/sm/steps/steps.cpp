#include "sm/steps/steps.hpp"

#include "base/text.hpp"
#include "sm/steps/fdr10_step.hpp"
#include "sm/steps/guid_info_step.hpp"
#include "sm/steps/lft/sl_record_step.hpp"
#include "sm/steps/m_key_step.hpp"
#include "sm/steps/mft/mft_step.hpp"
#include "sm/steps/pkeys/pkey_step.hpp"
#include "sm/steps/port_table_reader.hpp"
#include "sm/steps/vl_tables/vl_tables_step.hpp"

namespace weft::sm {

Steps::Steps(Subnet& subnet) : SubnetAccess(subnet) {
    add<MKeyStep>();           // PortInfo carries the M_Key, which must be on disk by then
    pkeys_ = add<PkeyStep>();  // before a port has a LID, and so can be reached
    port_info_ = add<PortInfoStep>(*pkeys_);
    add<Fdr10Step>();
    lft_ = add<LftStep>();
    add<VlTablesStep>();
    add<SlRecordStep>();
    add<MftStep>();
    add<GuidInfoStep>();
    virtual_ports_ = add<VirtualPortStep>(*pkeys_, *lft_);
    add<PortTableReader>();
}

void Steps::take_change(const IntentChange& change) {
    for (const auto& step : steps_) step->take_change(change);
    // Until the first routing, every node is dirty anyway. And the P_Key step knows which ports tenants have.
    if (!wanted_.routes || change.only_tenants) return;
    const Topology& topology = fabric_.topology;
    for (const NodeId node : topology.nodes())
        for (const PortNum number : topology[node].ports.ids()) {
            const PortRef port{node, number};
            if (fabric_.dirty.contains(node)) break;
            if (fabric_.is_present(port) && !lacked_by(port).empty()) fabric_.dirty.insert(node);
        }
    reporter_.log.debug("The new configuration touches {}.", counted(fabric_.dirty.ids().size(), "node"));
}

std::string Steps::lacked_by(PortRef port) const {
    std::vector<std::string_view> lacks;
    for (const auto& step : steps_)
        if (const std::string_view name = step->lacked_by(port); !name.empty()) lacks.push_back(name);
    return fmt::to_string(fmt::join(lacks, " and "));
}

}  // namespace weft::sm
