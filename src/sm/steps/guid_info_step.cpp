#include "sm/steps/guid_info_step.hpp"

namespace weft::sm {

void GuidInfoStep::take_demand(const Demand& demand) {
    constexpr unsigned per_block = wire::GuidBlock{}.guids.size();
    const auto* change = std::get_if<AliasChange>(&demand);
    const EndPortId port = change != nullptr ? fabric_.topology.find_end_port(change->port) : EndPortId{};
    if (!port) return;
    Block& block = blocks_[{port, change->index / per_block}];
    block.wanted.guids[change->index % per_block] = change->alias;
    block.written_to.reset();
}

std::vector<std::pair<std::uint32_t, wire::GuidBlock>> GuidInfoStep::acknowledged(EndPortId port) const {
    std::vector<std::pair<std::uint32_t, wire::GuidBlock>> found;
    for (auto next = blocks_.lower_bound({port, 0}); next != blocks_.end() && next->first.first == port; ++next) {
        const auto& [place, block] = *next;
        if (!block.refused && block.written_to == fabric_.incarnations[fabric_.topology[port].at.node])
            found.emplace_back(place.second, as_sent(place, block.wanted));
    }
    return found;
}

void GuidInfoStep::doubt(EndPortId port) {
    for (auto next = blocks_.lower_bound({port, 0}); next != blocks_.end() && next->first.first == port; ++next)
        next->second.written_to.reset();
}

wire::GuidBlock GuidInfoStep::as_sent(Place place, wire::GuidBlock block) const {
    if (place.second == 0) block.guids[0] = fabric_.topology[place.first].guid;
    return block;
}

Task<> GuidInfoStep::after_routes() {
    std::vector<Place> due;
    for (const auto& [place, block] : blocks_)
        if (block.written_to != fabric_.incarnations[fabric_.topology[place.first].at.node]) due.push_back(place);
    co_await for_each_concurrently(due, ports_at_once, [this](Place place) { return write(place); });
}

Task<> GuidInfoStep::write(Place place) {
    const PortRef port = fabric_.topology[place.first].at;
    if (!devices_.is_usable(port)) co_return;
    const Target target = fabric_.target_of(port);
    const wire::GuidBlock wanted = blocks_.at(place).wanted;
    const wire::GuidBlock sent = as_sent(place, wanted);

    const auto reply = co_await devices_.set(target, sent, place.second);
    if (reply.failure.kind == Failure::Kind::refusal) {
        // A host must not be able to have its port set aside by asking for this.
        reporter_.warn(target,
                       {"W2203", fmt::format("{} refuses the alias GUIDs that it asked for.", fabric_.name(target)),
                        "Its virtual functions cannot be reached by them. Check its SR-IOV firmware settings."});
    } else if (!reply) {
        devices_.failed(target, reply.failure, "take its alias GUIDs");
        co_return;
    }
    if (blocks_.at(place).wanted != wanted) co_return;
    blocks_.at(place).written_to = fabric_.incarnations[port.node];
    blocks_.at(place).refused = !reply;
    if (wanted == wire::GuidBlock{}) blocks_.erase(place);
}

Task<> GuidInfoStep::audit_port(NodeAudit& audit, PortRef port) {
    const EndPortId id = fabric_.topology[port].end_port;
    if (!id) co_return;
    const auto blocks = acknowledged(id);
    for (const auto& block : blocks) {
        const auto is_right = [&](const wire::GuidBlock& read) {
            return read == block.second || acknowledged(id) != blocks;
        };
        const auto wrong = co_await audit.read_if_wrong<wire::GuidBlock>(port, block.first, is_right);
        if (!wrong) continue;
        doubt(id);
        co_return audit.note("GUID table", port);
    }
}

}  // namespace weft::sm
