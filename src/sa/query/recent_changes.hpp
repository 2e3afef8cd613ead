// Hosts send a request again until they hear its answer. This keeps the answers to the latest Sets and Deletes, so that
// one which comes twice is acted on once.
#pragma once

#include <deque>

#include "sa/query/query.hpp"

namespace weft::sa {

class RecentChanges {
public:
    // Null unless the very same request was answered lately.
    const wire::Mad* reply_to(const Request& request, Instant now) {
        while (!order_.empty() && (order_.front().first <= now || order_.size() > most_remembered)) {
            changes_.erase(order_.front().second);
            order_.pop_front();
        }
        const auto found = changes_.find(key_of(request));
        return found != changes_.end() && found->second->request == request ? &found->second->reply : nullptr;
    }

    void remember(const Request& request, wire::Bytes reply, Instant now) {
        auto& change = changes_[key_of(request)] = std::make_unique<Change>(Change{request});
        std::ranges::copy(reply, change->reply.begin());
        order_.emplace_back(now + remembered_for, key_of(request));
    }

private:
    static constexpr std::size_t most_remembered = 8192;
    static constexpr Duration remembered_for = 5s;

    using Key = std::tuple<Lid, Guid, std::uint64_t>;
    struct Change {
        Request request;
        wire::Mad reply{};
    };

    static Key key_of(const Request& request) {
        const Address& from = request.from;
        return {from.lid, from.global ? from.global->gid.guid : Guid{},
                wire::decode<wire::MadHeader>(request.bytes).transaction};
    }

    absl::flat_hash_map<Key, std::unique_ptr<Change>> changes_;
    std::deque<std::pair<Instant, Key>> order_;  // with the time at which each is forgotten
};

}  // namespace weft::sa
