#include "health/memory/stored_findings.hpp"

#include "base/text.hpp"
#include "store/packing.hpp"

namespace weft::health {
namespace {

struct StoredFinding {
    std::uint8_t grade = 0;
    std::string text, remedy;
    std::int64_t since = 0;  // milliseconds
    std::vector<std::tuple<std::string, Guid, PortNum>> nodes;
    std::vector<std::string> hosts;
    bool is_of_manager = false;

    MSGPACK_DEFINE(grade, text, remedy, since, nodes, hosts, is_of_manager)
};

constexpr WallTime latest_time = std::chrono::sys_days{std::chrono::year{9999} / 1 / 1};

}  // namespace

std::vector<store::Record> records_of(const Findings& findings) {
    std::vector<store::Record> records;
    for (const Finding& each : findings) {
        StoredFinding stored{static_cast<std::uint8_t>(each.grade),
                             each.text,
                             each.remedy,
                             each.since.time_since_epoch().count(),
                             {},
                             each.hosts,
                             each.is_of_manager};
        for (const Affected& node : each.nodes) stored.nodes.emplace_back(node.name, node.node, node.port);
        records.push_back({each.id, store::pack(stored)});
    }
    return records;
}

Findings findings_in(const std::vector<store::Record>& records) {
    Findings findings;
    for (const store::Record& record : records) {
        const auto stored = store::unpack<StoredFinding>(record.value);
        if (!stored || stored->grade >= grade_names.size()) continue;
        const std::string id = bounded(record.key);
        Finding& finding = findings.emplace_back(
            Finding{.id = id,
                    .code = id.substr(0, id.find(':')),
                    .grade = Grade{stored->grade},
                    .text = bounded(stored->text),
                    .remedy = bounded(stored->remedy),
                    .since = std::clamp(WallTime{std::chrono::milliseconds{stored->since}}, WallTime{}, latest_time),
                    .is_of_manager = stored->is_of_manager});
        for (const auto& [name, node, port] : stored->nodes) finding.nodes.push_back({bounded(name), node, port});
        for (const std::string& host : stored->hosts) finding.hosts.push_back(bounded(host));
    }
    return findings;
}

}  // namespace weft::health
