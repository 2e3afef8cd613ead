// Which events a request asks for: by severity, code, time and node.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "api/endpoints/call.hpp"
#include "store/event.hpp"

namespace weft::api {

// The nodes that the parameter `node` names. They need not be on the fabric any more, so names are held against the
// events themselves. Only whole names count.
class SoughtNodes {
public:
    // Throws Refused if neither the fabric nor any event knows such a node.
    explicit SoughtNodes(const Call& call);

    [[nodiscard]] bool are_in(const store::Event& event) const;

private:
    void add_name(std::string_view name);
    bool add_from(const Topology& topology, const std::vector<std::string>& names);
    [[nodiscard]] bool has_name(std::string_view name) const;
    [[nodiscard]] bool are_named_in(std::string_view text) const;

    absl::flat_hash_set<Guid> guids_;
    absl::flat_hash_set<std::string> names_;  // folded
    std::vector<std::string> phrases_;        // those of the names that are more than a word
};

class EventFilter {
public:
    explicit EventFilter(const Call& call);

    bool operator()(const store::Event& event) const;
    [[nodiscard]] store::Event::Time until() const { return until_; }

private:
    Severity least_;
    store::Event::Time since_, until_;
    std::vector<std::string> codes_;  // with or without their letters; empty for any
    std::optional<SoughtNodes> nodes_;
};

}  // namespace weft::api
