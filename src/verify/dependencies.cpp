#include "verify/dependencies.hpp"

#include <algorithm>
#include <bit>

namespace weft {

void BufferDependencies::grow(const Wiring& wiring) {
    std::size_t size = cells_.size();
    for (const SwitchId added : NumberRange<SwitchId>(first_cells_.size(), wiring.switches().size())) {
        first_cells_.add(size);
        size += wiring.ports(added).size() * wiring.ports(added).size() * vls_;
    }
    cells_.reserve(size);  // exactly
    cells_.resize(size);
}

void BufferDependencies::for_each_successor(const Wiring& wiring, Buffer buffer, auto&& visit) const {
    const std::size_t first = first_cell(wiring, buffer);
    for (const PortNum output : wiring.ports(buffer.at.id)) {
        const unsigned cell = cells_[first + output.value()];
        if (cell == 0) continue;
        const SwitchPort far = wiring.cable({buffer.at.id, output}).far;
        for (unsigned vls = vls_ == 1 ? 1 : cell; far && vls != 0; vls &= vls - 1)
            visit(Buffer{far, Vl{std::countr_zero(vls)}});
    }
}

std::vector<Buffer> BufferDependencies::find_cycle(const Wiring& wiring) const {
    std::vector<Buffer> stack;
    for (const SwitchId at : wiring.switches())
        for (const PortNum port : wiring.ports(at))
            if (wiring.cable({at, port}).far)
                for (const Vl vl : NumberRange<Vl>(0, vls_)) stack.push_back({{at, port}, vl});

    enum class Mark : std::uint8_t { unseen, on_path, done };
    std::vector<Mark> marks(wiring.slot_count() * vls_);
    // Depth first. A buffer stays on the stack under its successors, and is done when it is on top again.
    while (!stack.empty()) {
        const Buffer buffer = stack.back();
        Mark& mark = marks[number(wiring, buffer)];
        if (mark != Mark::unseen) {
            mark = Mark::done;
            stack.pop_back();
            continue;
        }
        mark = Mark::on_path;
        bool closes = false;
        for_each_successor(wiring, buffer, [&](Buffer next) {
            const Mark seen = marks[number(wiring, next)];
            closes = closes || seen == Mark::on_path;
            if (seen == Mark::unseen) stack.push_back(next);
        });
        if (closes) return shortest_cycle_through(wiring, buffer);
    }
    return {};
}

BufferDependencies::Depths BufferDependencies::find_depths(const Wiring& wiring) const {
    // Depths lie far apart, so that a new wait mostly fits between them.
    constexpr std::uint64_t spacing = 1024;
    const auto for_each_buffer = [&](auto visit) {
        for (const SwitchId at : wiring.switches())
            for (const PortNum port : wiring.ports(at))
                for (const Vl vl : NumberRange<Vl>(0, vls_)) visit(Buffer{{at, port}, vl});
    };
    Depths depths(wiring.slot_count() * vls_);
    std::vector<std::uint16_t> waiters(depths.size());
    for_each_buffer([&](Buffer buffer) {
        for_each_successor(wiring, buffer, [&](Buffer next) { ++waiters[number(wiring, next)]; });
    });
    std::vector<Buffer> settled;
    settled.reserve(depths.size());
    for_each_buffer([&](Buffer buffer) {
        if (waiters[number(wiring, buffer)] == 0) settled.push_back(buffer);
    });
    for (std::size_t index = 0; index < settled.size(); ++index) {
        const Buffer buffer = settled[index];
        for_each_successor(wiring, buffer, [&, below = depths[number(wiring, buffer)] + spacing](Buffer next) {
            depths[number(wiring, next)] = std::max(depths[number(wiring, next)], below);
            if (--waiters[number(wiring, next)] == 0) settled.push_back(next);
        });
    }
    return settled.size() == depths.size() ? depths : Depths{};
}

bool BufferDependencies::deepen(const Wiring& wiring, std::vector<Buffer> changed, Depths& depths) const {
    depths.resize(wiring.slot_count() * vls_);
    std::vector<bool> is_listed(depths.size());
    std::erase_if(changed, [&](Buffer buffer) {
        const bool is_repeat = is_listed[number(wiring, buffer)];
        is_listed[number(wiring, buffer)] = true;
        return is_repeat;
    });
    for (std::size_t index = 0; index < changed.size(); ++index) {
        // On a cycle the depths would grow for ever. So after this much work, start afresh, which finds any cycle.
        if (index > depths.size()) return !(depths = find_depths(wiring)).empty();
        const Buffer buffer = changed[index];
        is_listed[number(wiring, buffer)] = false;
        for_each_successor(wiring, buffer, [&, depth = depths[number(wiring, buffer)]](Buffer next) {
            const std::size_t later = number(wiring, next);
            if (depths[later] > depth) return;
            depths[later] = depth + 1;
            if (!is_listed[later]) changed.push_back(next);
            is_listed[later] = true;
        });
    }
    return true;
}

std::vector<Buffer> BufferDependencies::shortest_cycle_through(const Wiring& wiring, Buffer start) const {
    std::vector<Buffer> previous(wiring.slot_count() * vls_);
    std::vector<Buffer> reached{start};
    for (std::size_t next = 0; !previous[number(wiring, start)].at; ++next) {
        const Buffer from = reached[next];
        for_each_successor(wiring, from, [&](Buffer to) {
            if (previous[number(wiring, to)].at) return;
            previous[number(wiring, to)] = from;
            reached.push_back(to);
        });
    }
    std::vector<Buffer> cycle{previous[number(wiring, start)]};
    while (cycle.back() != start) cycle.push_back(previous[number(wiring, cycle.back())]);
    std::ranges::reverse(cycle);
    return cycle;
}

}  // namespace weft
