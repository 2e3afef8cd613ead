#include "sm/warm/recollection.hpp"

#include "store/job_routes.hpp"

namespace weft::sm {

Task<> Recollection::read() {
    constexpr std::size_t records_at_once = 128;
    const store::Journal& journal = subnet_.storage.journal();
    const std::uint64_t number = journal.last(store::Topic::fabric);
    if (is_unwanted_ || std::exchange(number_, number) == number) co_return;
    picture_.reset();
    const std::vector<store::Record> records = journal.read(store::Topic::fabric);
    if (records.empty()) co_return;

    PictureDecoder decoder;
    for (std::size_t index = 0; index < records.size(); ++index) {
        decoder.add(records[index]);
        // Other managers must get their answers meanwhile.
        if ((index + 1) % records_at_once == 0) co_await sleep_for(loop_, {});
    }
    picture_ = decoder.finish();
    if (!picture_)
        reporter_.log.report({"W1201",
                              "The stored picture of the fabric is damaged, or a later release's. The SA answers only "
                              "once the whole fabric has been read.",
                              "Nothing needs doing: the master stores a new one."});
}

const Picture::Switch* Recollection::pictured(NodeId node) const {
    if (!picture_) return nullptr;
    const auto found = picture_->switches.find(fabric_.topology[node].guid);
    const bool is_alike = found != picture_->switches.end() && fabric_.topology[node].is_switch() &&
                          found->second.cables.size() == fabric_.topology[node].ports.size();
    return is_alike ? &found->second : nullptr;
}

const Picture::Cable* Recollection::pictured(PortRef port) const {
    const Picture::Switch* owner = pictured(port.node);
    return owner != nullptr && owner->cables.has(port.port) ? &owner->cables[port.port] : nullptr;
}

bool Recollection::may_wait(PortRef port) {
    const Picture::Cable* cable = pictured(port);
    if (cable == nullptr || fabric_.topology[port].peer || !picture_->switches.contains(cable->far_node)) return false;
    return cable->held_out || fabric_.topology.find_node(cable->far_node) ||
           !approached_.insert(cable->far_node).second;
}

bool Recollection::accounts_for_the_rest() const {
    const auto is_found = [this](const auto& entry) {
        const NodeId node = fabric_.topology.find_node(entry.first);
        return node && devices_.is_usable({node, management_port});
    };
    return picture_ && std::ranges::all_of(picture_->switches, is_found) && misfit().empty();
}

std::string Recollection::misfit() const {
    const Topology& topology = fabric_.topology;
    if (!topology[fabric_.own_end_port()].attachment || !fabric_.is_in_service(fabric_.own))
        return "the local port is not Active on a switch";
    for (const SwitchId id : topology.switches())
        if (topology[id].present)
            if (std::string found = misfit_of_switch(topology[id].node); !found.empty()) return found;
    return {};
}

std::string Recollection::misfit_of_switch(NodeId node) const {
    const Topology& topology = fabric_.topology;
    const Picture::Switch* known = pictured(node);
    if (known == nullptr) return fmt::format("it lacks switch {}", topology.name(node));
    if (known->lft_top != fabric_.records[node]->switch_info.lft_top)
        return fmt::format("switch {} holds another LinearFDBTop", topology.name(node));
    std::string found = misfit_of_end_port({node, management_port}, known->lid);
    for (const PortNum number : topology[node].external_ports()) {
        const PortRef port{node, number}, far = topology[port].peer;
        if (!found.empty() || !fabric_.is_in_service(port)) continue;
        const Picture::Cable& cable = known->cables[number];
        if (cable.far_node != topology[far.node].guid || cable.far_port != far.port ||
            cable.link != topology[port].link)
            found = fmt::format("{} has another cable, rate, MTU or number of VLs", topology.name(port));
        else if (topology[far].end_port)
            found = misfit_of_end_port(far, cable.host_lid);
    }
    return found;
}

std::string Recollection::misfit_of_end_port(PortRef port, Lid lid) const {
    const wire::PortInfo& info = fabric_[port].info;
    if (info.lid == lid && info.sm_lid == picture_->master) return {};
    return fmt::format("{} {}", fabric_.topology.name(fabric_.topology[port].end_port),
                       info.lid != lid ? "holds another LID" : "has had another master");
}

Routes Recollection::routes() const {
    const Topology& topology = fabric_.topology;
    std::vector<SwitchId> ids;  // of the picture's switches; none for one that is gone
    for (const auto& entry : picture_->switches) {
        const NodeId node = topology.find_node(entry.first);
        ids.push_back(node ? topology[node].switch_id : SwitchId{});
    }

    Routes routes{.tables = Lfts(topology.switches().size())};
    VlAssignment vls = picture_->vls;
    for (const SwitchId id : topology.switches()) {
        const Picture::Switch* known = pictured(topology[id].node);
        if (known == nullptr) continue;
        routes.tables[id] = known->lft;
        if (known->sls.empty()) continue;
        vls.sls.resize(topology.switches().size());
        vls.sls[id].assign(topology.switches().size(), Sl{vls.first});
        for (std::size_t place = 0; place < ids.size(); ++place)
            if (ids[place]) vls.sls[id][ids[place]] = known->sls[place];
    }
    routes.vls = Shared(std::move(vls));
    add_moves_for_jobs(routes.tables);
    return routes;
}

void Recollection::add_moves_for_jobs(Lfts& tables) const {
    const Topology& topology = fabric_.topology;
    absl::flat_hash_map<Lid, SwitchId> switches;
    for (const SwitchId id : topology.switches())
        if (const Picture::Switch* known = pictured(topology[id].node)) switches[known->lid] = id;
    for (const auto& [lid, moves] : store::read_moved_entries(subnet_.storage.journal()))
        for (const MovedEntry& entry : moves)
            if (const auto found = switches.find(entry.at); found != switches.end() &&
                                                            tables[found->second][lid] != no_port &&
                                                            topology.node_of(found->second).ports.has(entry.moved))
                tables[found->second].amend(lid, entry.moved);
}

Topology Recollection::completed_topology() const {
    Topology topology = fabric_.topology;
    const auto is_open = [&](PortRef port) {
        return fabric_.is_present(port) && fabric_.is_unread(port) && !topology[port].peer;
    };
    for (const SwitchId id : topology.switches()) {
        const Picture::Switch* known = pictured(topology[id].node);
        if (known == nullptr) continue;
        for (const PortNum number : topology.node_of(id).external_ports()) {
            const Picture::Cable& cable = known->cables[number];
            const PortRef near{topology[id].node, number}, far{topology.find_node(cable.far_node), cable.far_port};
            if (!far || far == near || !is_open(near) || pictured(far) == nullptr || !is_open(far)) continue;
            topology.connect(near, far, cable.link);
            topology.hold_out(near, cable.held_out);
        }
    }
    return topology;
}

void Recollection::complete(Indexed<NodeId, Shared<NodeRecord>>& records) const {
    for (const SwitchId id : fabric_.topology.switches()) {
        const NodeId node = fabric_.topology[id].node;
        const Picture::Switch* known = pictured(node);
        for (const PortNum number : fabric_.topology[node].external_ports())
            if (known != nullptr && fabric_.is_unread({node, number}))
                records[node].edit().ports[number].info = known->cables[number].info;
    }
}

}  // namespace weft::sm
