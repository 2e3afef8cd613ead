// A queue that serves its sources in turn, and the items of each in order. When it is full, only sources that already
// have items waiting are refused, so a host that floods the SA delays only itself.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <list>

namespace weft::sa {

template <class Source, class Item>
class FairQueue {
public:
    FairQueue(std::size_t per_source, std::size_t in_all) : per_source_(per_source), in_all_(in_all) {}

    [[nodiscard]] bool empty() const { return turns_.empty(); }

    // False if it is refused.
    bool push(Source source, Item&& item) {
        std::list<Item>& own = backlogs_[source];
        if (!own.empty() && (own.size() >= per_source_ || size_ >= in_all_)) return false;
        if (own.empty()) turns_.push_back(source);
        own.push_back(std::move(item));
        ++size_;
        return true;
    }

    Item pop() {
        const Source source = turns_.front();
        turns_.pop_front();
        const auto own = backlogs_.find(source);
        Item item = std::move(own->second.front());
        own->second.pop_front();
        --size_;
        if (own->second.empty())
            backlogs_.erase(own);
        else
            turns_.push_back(source);
        return item;
    }

    [[nodiscard]] bool holds(Source source, auto is_it) const {
        const auto own = backlogs_.find(source);
        return own != backlogs_.end() && std::ranges::any_of(own->second, is_it);
    }

    void clear() { *this = FairQueue(per_source_, in_all_); }

private:
    std::size_t per_source_, in_all_;
    std::size_t size_ = 0;
    absl::flat_hash_map<Source, std::list<Item>> backlogs_;
    std::deque<Source> turns_;
};

}  // namespace weft::sa
