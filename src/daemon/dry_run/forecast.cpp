#include "daemon/dry_run/forecast.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "daemon/dry_run/effects.hpp"
#include "sm/election/other_managers.hpp"
#include "snapshot/virtual_ports.hpp"

namespace weft {
namespace {

constexpr std::size_t lines_shown = 20;
constexpr std::size_t names_shown = 3;

class ForecastWriter {
public:
    ForecastWriter(const Overlay& overlay, const Config& config, const ManagerStatus& status)
        : overlay_(overlay),
          config_(config),
          status_(status),
          snapshot_(status.snapshot.get()),
          effects_(effects_of(overlay, snapshot_)) {}

    Forecast write(const std::optional<Plan>& first_plan) && {
        const LocalPort& port = overlay_.local_port();
        text_ = fmt::format("Dry run on {}, GUID {}. Nothing was written.\n", printable(port.name), port.guid);
        if (snapshot_ != nullptr) text_ += census();
        section("Managers", managers());
        if (status_.plan) section("Routing", routing(first_plan.value_or(*status_.plan)));
        section("LIDs", lids());
        if (snapshot_ != nullptr && snapshot_->virtual_ports) section("Virtual ports", virtual_ports());
        section("Disturbances", changes(effects_.disturbances));
        section("Multicast", multicast());
        section("Settings", changes(effects_.settings));
        section("Writes by attribute", by_attribute());
        section("Writes by node", by_node());

        const bool disturbs = !effects_.disturbances.empty();
        text_ += !status_.subnet_is_up ? "\nWeft would NOT bring this subnet up. Its messages say why.\n"
                 : disturbs            ? "\nWeft would bring this subnet up, with the disturbances above.\n"
                                       : "\nWeft would bring this subnet up without disturbing unicast traffic.\n";
        return {std::move(text_), status_.subnet_is_up, disturbs};
    }

private:
    using Lines = std::vector<std::string>;

    [[nodiscard]] std::size_t shown(std::size_t all, std::size_t usual) const {
        return config_.verbosity > 0 ? all : std::min(all, usual);
    }

    void section(std::string_view title, const Lines& lines) {
        text_ += fmt::format("\n{}\n{}", title, lines.empty() ? "  None.\n" : "");
        const std::size_t count = shown(lines.size(), lines_shown);
        for (const std::string& line : std::span(lines).first(count)) text_ += fmt::format("  {}\n", printable(line));
        if (count < lines.size()) text_ += fmt::format("  And {} more, which -v shows.\n", lines.size() - count);
    }

    [[nodiscard]] std::string census() const {
        const Topology& topology = *snapshot_->topology;
        std::size_t switches = 0, hosts = 0;
        for (const EndPortId id : topology.end_ports()) {
            switches += topology[id].present && topology.node_of(id).is_switch() ? 1 : 0;
            hosts += topology[id].present && topology.is_host(id) ? 1 : 0;
        }
        return fmt::format("Found {} and {}.\n", counted(switches, "switch", "switches"), counted(hosts, "host port"));
    }

    [[nodiscard]] std::string_view outcome_against(const wire::SmInfo& other) const {
        const wire::SmInfo own{.guid = overlay_.local_port().guid, .priority = config_.priority};
        if (other.guid == own.guid) return "It holds this port, so it must stop before weftd can start here.";
        if (!sm::OtherManagers::is_trusted(config_, other))
            return "It shows another SM_Key or is not allowed, so the two would not hand over to each other.";
        if (other.state == wire::SmState::inactive) return "It takes no part.";
        return sm::OtherManagers::outranks(other, own) ? "It ranks higher, so weftd would stand by for it."
                                                       : "It ranks lower, so weftd would be master.";
    }

    [[nodiscard]] Lines managers() const {
        Lines lines;
        for (const auto& [port, info] : overlay_.managers()) {
            const std::string name = name_of(port, snapshot_);
            lines.push_back(info ? fmt::format("{}, GUID {}, is {} with priority {}. {}", name, info->guid,
                                               to_string(info->state), info->priority, outcome_against(*info))
                                 : fmt::format("{} has IsSM set, but does not answer.", name));
        }
        return lines;
    }

    [[nodiscard]] Lines routing(const Plan& first) const {
        const Plan& last = *status_.plan;
        Lines lines;
        if (first.kind == PlanKind::adopted)
            lines.emplace_back("Adopted: the tables on the switches are kept, and mended where they must be.");
        else if (config_.reassign_lids)
            lines.emplace_back("Computed, since -r asks for that.");
        else
            lines.emplace_back("Computed, since the switches hold no tables that are worth keeping.");
        for (const Diagnostic& warning : first.warnings) lines.push_back(warning.cause);
        lines.push_back(fmt::format("Engine {} ({}), on {}.", last.routes->engine, last.routes->method,
                                    counted(last.verdict.vls, "VL")));
        if (last.verdict.passed()) lines.emplace_back("Verified complete and free of credit loops.");
        for (const Diagnostic& fault : last.verdict.faults) lines.push_back("NOT verified: " + fault.cause);
        lines.push_back(
            fmt::format("{} for hosts would move.", counted(effects_.moved_entries, "LFT entry", "LFT entries")));
        return lines;
    }

    [[nodiscard]] Lines lids() const {
        Lines lines = effects_.lid_changes;
        std::ranges::sort(lines, natural_less);
        lines.insert(lines.begin(), fmt::format("{} would get another LID, and {} a first one.",
                                                counted(lines.size(), "port"), effects_.first_lids));
        return lines;
    }

    [[nodiscard]] std::string extent_of_guard(EndPortId id, std::optional<wire::IndexPlace> place) const {
        if (place)
            return fmt::format("Passes the whole guard, with the index in the {} half",
                               place == wire::IndexPlace::high_half ? "high" : "low");
        const PortRef at = (*snapshot_->topology)[id].at;
        const Overlay::NodePort device{(*snapshot_->topology)[at.node].guid, at.port};
        const auto written = overlay_.written().find({device, wire::VirtualizationInfo::id});
        const bool is_disabled = written != overlay_.written().end() &&
                                 !wire::decode<wire::VirtualizationInfo>(written->second.before).enabled;
        return fmt::format("The guard cannot be finished until {}",
                           is_disabled ? "it is enabled" : "a virtual port is up");
    }

    [[nodiscard]] Lines virtual_ports() const {
        const VirtualPorts& found = *snapshot_->virtual_ports;
        Lines lines{"This feature is unproven on hardware. Please report what this section says for your adapters."};
        std::map<std::string, Effects::Names> passes;
        for (const auto& [id, place] : found.passed_guards())
            passes[extent_of_guard(id, place)].push_back(snapshot_->topology->name(id));
        std::ranges::copy(changes(passes), std::back_inserter(lines));
        if (config_.virtual_ports.are_managed())
            lines.push_back(fmt::format("Found {}.", counted(found.size(), "virtual port")));
        for (const auto& [id, objection] : found.failed_guards())
            lines.push_back(fmt::format("{} FAILS the guard: it {}.", snapshot_->topology->name(id), objection));
        return lines;
    }

    [[nodiscard]] Lines multicast() const {
        Lines lines;
        if (effects_.switches_losing_groups > 0)
            lines.push_back(fmt::format("{} would lose entries until hosts have joined their groups again.",
                                        counted(effects_.switches_losing_groups, "switch", "switches")));
        lines.push_back(fmt::format("{} would be asked to register again.", counted(effects_.reregistrations, "port")));
        return lines;
    }

    // The commonest first.
    [[nodiscard]] Lines changes(const std::map<std::string, Effects::Names>& all) const {
        std::vector<std::pair<std::string, Effects::Names>> sorted(all.begin(), all.end());
        std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second.size(); });
        Lines lines;
        for (auto& [what, names] : sorted) {
            std::ranges::sort(names, natural_less);
            const std::size_t count = shown(names.size(), names_shown);
            lines.push_back(fmt::format("{}: {}{}", what, fmt::join(std::span(names).first(count), ", "),
                                        count < names.size() ? fmt::format(" and {} more", names.size() - count) : ""));
        }
        return lines;
    }

    [[nodiscard]] Lines by_attribute() const {
        Lines lines;
        for (const auto& [attribute, tally] : effects_.by_attribute)
            lines.push_back(fmt::format("{:>8}  {}, to {}", tally.sets, attribute, counted(tally.nodes, "node")));
        return lines;
    }

    // The busiest first.
    [[nodiscard]] Lines by_node() const {
        std::vector<std::pair<std::size_t, std::string>> nodes;
        for (const auto& [guid, attributes] : effects_.by_node) {
            std::size_t total = 0;
            Lines parts;
            for (const auto& [attribute, sets] : attributes) {
                total += sets;
                parts.push_back(fmt::format("{} {}", sets, attribute));
            }
            nodes.emplace_back(total, fmt::format("{:>8}  {}: {}", total, name_of({guid, management_port}, snapshot_),
                                                  fmt::join(parts, ", ")));
        }
        std::ranges::stable_sort(nodes, std::greater{}, [](const auto& node) { return node.first; });
        Lines lines;
        for (auto& node : nodes) lines.push_back(std::move(node.second));
        return lines;
    }

    const Overlay& overlay_;
    const Config& config_;
    const ManagerStatus& status_;
    const Snapshot* snapshot_;
    Effects effects_;
    std::string text_;
};

}  // namespace

Forecast make_forecast(const Overlay& overlay, const Config& config, const ManagerStatus& status,
                       const std::optional<Plan>& first_plan) {
    return ForecastWriter(overlay, config, status).write(first_plan);
}

}  // namespace weft
