// Stands in for oneTBB's loop under TSan. Debian's libtbb is not instrumented, so TSan cannot see how it orders its
// tasks, and would take every one for a race. On plain threads, what it reports is ours.
#pragma once

#include <tbb/blocked_range.h>

#include <thread>

namespace tbb {

template <class Index, class Body>
void parallel_for(Index first, Index last, const Body& body) {
    const auto every_other = [&](Index from) {
        for (Index index = from; index < last; index += 2) body(index);
    };
    const std::jthread other(every_other, first + 1);
    every_other(first);
}

template <class Index, class Body, class... Partitioner>
void parallel_for(const blocked_range<Index>& range, const Body& body, const Partitioner&...) {
    const Index middle = range.begin() + ((range.end() - range.begin()) / 2);
    const std::jthread other([&] { body(blocked_range<Index>(middle, range.end())); });
    body(blocked_range<Index>(range.begin(), middle));
}

}  // namespace tbb
