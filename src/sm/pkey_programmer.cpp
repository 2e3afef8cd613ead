#include "sm/pkey_programmer.hpp"

#include <algorithm>

namespace weft {
namespace {

using wire::PkeyBlock;

Task<> program_port(Context& context, PortRef port) {
    FabricState& fabric = context.fabric;
    if (!context.is_usable(port) || !fabric[port].pkeys.empty()) co_return;
    const Target target = fabric.target_of(port);
    auto block = co_await context.smps.get<PkeyBlock>(target, PkeyBlock::modifier(management_port, 0));
    if (block && std::ranges::count(block->keys, default_pkey) == 0) {
        const std::size_t capacity = std::clamp<std::size_t>(fabric.records[port.node]->info.partition_capacity, 1, 32);
        const std::span keys = std::span(block.value.keys).first(capacity);
        auto place = std::ranges::find(keys, default_pkey.limited());
        if (place == keys.end()) place = std::ranges::find(keys, false, &Pkey::is_valid);
        (place == keys.end() ? keys.front() : *place) = default_pkey;
        block = co_await context.smps.set(target, *block, PkeyBlock::modifier(management_port, 0));
    }
    if (!block) {
        context.failed(target, block.failure, "take its P_Keys");
        co_return;
    }
    const auto last = std::ranges::find_if(block->keys.rbegin(), block->keys.rend(), &Pkey::is_valid);
    fabric.edit(port).pkeys.assign(block->keys.begin(), last.base());
}

}  // namespace

Task<> program_pkeys(Context& context, const std::vector<PortRef>& ports) {
    return for_each_concurrently(ports, steps_at_once,
                                 [&context](PortRef port) { return program_port(context, port); });
}

}  // namespace weft
