// The kinds of record in the journal. To store and replicate something new, add a topic here, and write its records
// with Journal::apply. A release that adds an ordered topic also raises the format in replica/message.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::store {

// Disks and peers go by the names below, so the order is free.
enum class Topic : std::uint8_t {
    policy,
    secret_policy,
    drains,
    disabled_ports,
    maintenance,
    tenants,
    conflicts,
    managers,
    withheld_keys,
    accepted,
    jobs,
    job_routes,

    generation,
    drained_cables,
    fabric,
    seen,
    cable_verdicts,
    findings,
    virtual_ports,
    congestion_agents,

    lids,
    m_keys,
    registrations,
    events,
};

struct TopicTraits {
    enum class Kind : std::uint8_t {
        // What was asked for. It is stored at once, and any two managers merge theirs, so that no order is lost.
        ordered,
        // What the master has seen. It is stored a few times a second, and replaces a standby's.
        observed,
        // The same, but the cache folder has it in another form. It is in the journal only if there are peers.
        mirrored,
    };

    std::string_view name;
    Kind kind;
    bool is_secret = false;  // it travels only over TLS or loopback
};

inline constexpr auto topic_table = [] {
    using enum TopicTraits::Kind;
    return std::to_array<TopicTraits>({
        {"policy", ordered},
        {"secret_policy", ordered, true},
        {"drains", ordered},
        {"disabled_ports", ordered},
        {"maintenance", ordered},
        {"tenants", ordered},
        {"conflicts", ordered},
        {"managers", ordered},
        {"withheld_keys", ordered},
        {"accepted", ordered},
        {"jobs", ordered},
        {"job_routes", ordered},

        {"generation", observed},
        {"drained_cables", observed},
        {"fabric", observed},
        {"seen", observed},
        {"cable_verdicts", observed},
        {"findings", observed},
        {"virtual_ports", observed},
        {"congestion_agents", observed},

        {"lids", mirrored},
        {"m_keys", mirrored, true},
        {"registrations", mirrored},
        {"events", mirrored},
    });
}();

inline constexpr auto all_topics = [] {
    std::array<Topic, topic_table.size()> topics{};
    for (std::size_t index = 0; index < topics.size(); ++index) topics.at(index) = static_cast<Topic>(index);
    return topics;
}();

constexpr const TopicTraits& traits_of(Topic topic) { return topic_table.at(static_cast<std::size_t>(topic)); }
constexpr bool is_ordered(Topic topic) { return traits_of(topic).kind == TopicTraits::Kind::ordered; }
constexpr bool is_stored(Topic topic) { return traits_of(topic).kind != TopicTraits::Kind::mirrored; }

// None if it is a topic of a later release.
constexpr std::optional<Topic> topic_named(std::string_view name) {
    for (const Topic topic : all_topics)
        if (traits_of(topic).name == name) return topic;
    return std::nullopt;
}

}  // namespace weft::store
