#include "sm/alias_programmer.hpp"

namespace weft {

void AliasProgrammer::change(const AliasChange& change) {
    constexpr unsigned per_block = wire::GuidBlock{}.guids.size();
    const EndPortId port = context_.fabric.topology.find_end_port(change.port);
    if (!port) return;
    Block& block = blocks_[{port, change.index / per_block}];
    block.wanted.guids[change.index % per_block] = change.alias;
    block.written_to.reset();
}

std::vector<std::pair<std::uint32_t, wire::GuidBlock>> AliasProgrammer::acknowledged(EndPortId port) const {
    const FabricState& fabric = context_.fabric;
    std::vector<std::pair<std::uint32_t, wire::GuidBlock>> found;
    for (auto next = blocks_.lower_bound({port, 0}); next != blocks_.end() && next->first.first == port; ++next) {
        const auto& [place, block] = *next;
        if (!block.refused && block.written_to == fabric.incarnations[fabric.topology[port].at.node])
            found.emplace_back(place.second, as_sent(place, block.wanted));
    }
    return found;
}

void AliasProgrammer::doubt(EndPortId port) {
    for (auto next = blocks_.lower_bound({port, 0}); next != blocks_.end() && next->first.first == port; ++next)
        next->second.written_to.reset();
}

wire::GuidBlock AliasProgrammer::as_sent(Place place, wire::GuidBlock block) const {
    if (place.second == 0) block.guids[0] = context_.fabric.topology[place.first].guid;
    return block;
}

Task<> AliasProgrammer::program() {
    const FabricState& fabric = context_.fabric;
    std::vector<Place> due;
    for (const auto& [place, block] : blocks_)
        if (block.written_to != fabric.incarnations[fabric.topology[place.first].at.node]) due.push_back(place);
    co_await for_each_concurrently(due, steps_at_once, [this](Place place) { return write(place); });
}

Task<> AliasProgrammer::write(Place place) {
    const FabricState& fabric = context_.fabric;
    const PortRef port = fabric.topology[place.first].at;
    if (!context_.is_usable(port)) co_return;
    const Target target = fabric.target_of(port);
    const wire::GuidBlock wanted = blocks_.at(place).wanted;
    const wire::GuidBlock sent = as_sent(place, wanted);

    const auto reply = co_await context_.smps.set(target, sent, place.second);
    if (reply.failure.kind == Failure::Kind::refusal) {
        // A host must not be able to have its port set aside by asking for this.
        context_.warn(target,
                      {"W2203", fmt::format("{} refuses the alias GUIDs that it asked for.", fabric.name(target)),
                       "Its virtual functions cannot be reached by them. Check its SR-IOV firmware settings."});
    } else if (!reply) {
        context_.failed(target, reply.failure, "take its alias GUIDs");
        co_return;
    }
    if (blocks_.at(place).wanted != wanted) co_return;
    blocks_.at(place).written_to = fabric.incarnations[port.node];
    blocks_.at(place).refused = !reply;
    if (wanted == wire::GuidBlock{}) blocks_.erase(place);
}

}  // namespace weft
