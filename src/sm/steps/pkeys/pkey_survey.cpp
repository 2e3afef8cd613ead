#include "sm/steps/pkeys/pkey_survey.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "sm/steps/pkeys/pkey_blocks.hpp"

namespace weft::sm {
namespace {

using Fallback = KeptPartitions::Fallback;

struct PkeySurvey {
    PortRef port;
    PkeyFinding finding;
    PkeyBlocks blocks = PkeyBlocks::first;  // how much of its own table has been read
    bool failed = false;
};

bool is_in_service(const FabricState& fabric, PortRef port) {
    const SwitchId id = fabric.topology[port.node].switch_id;
    if (id) return fabric[port].info.lid != Lid{} && fabric.is_live(id);
    return fabric[port].info.state >= wire::PortState::armed;
}

// The switch port in front of the host, if it enforces partitions, and its table was not written for an earlier host.
PortRef enforcing_port_of(const FabricState& fabric, PortRef host) {
    const PortRef port = fabric.topology[host].peer;
    if (!port || !fabric.topology[port.node].is_switch() || pkey_capacity(fabric, port) == 0) return {};
    const PortRecord& record = fabric[port];
    const bool enforces = record.info.enforce_inbound || record.info.enforce_outbound;
    return enforces && (record.pkeys.empty() || is_in_service(fabric, host)) ? port : PortRef{};
}

Task<Failure> read_table(Subnet& subnet, PortRef port, PkeyBlocks blocks, PkeyFinding::Table& table) {
    const FabricState& fabric = subnet.fabric;
    Failure failure;
    if (fabric[port].pkey_state == PkeyState::acknowledged)
        table.keys = fabric[port].pkeys;
    else if (subnet.devices.is_usable(port))
        failure = co_await read_pkeys(subnet, port, blocks, table.keys);
    else
        failure.kind = Failure::Kind::silence;
    table.is_full = std::cmp_equal(std::ranges::count_if(table.keys, &Pkey::is_valid), pkey_capacity(fabric, port));
    co_return failure;
}

Task<> read_own_table(Subnet& subnet, PkeySurvey& survey, PkeyBlocks blocks) {
    survey.blocks = blocks;
    const Failure failure = co_await read_table(subnet, survey.port, blocks, survey.finding.own);
    survey.failed = failure.kind != Failure::Kind::none;
    if (survey.failed) subnet.devices.failed(subnet.fabric.target_of(survey.port), failure, "show its P_Keys");
}

Task<> read_both_tables(Subnet& subnet, PkeySurvey& survey) {
    const FabricState& fabric = subnet.fabric;
    if (const PortRef enforcing = enforcing_port_of(fabric, survey.port)) {
        PkeyFinding::Table table;
        const Failure failure = co_await read_table(subnet, enforcing, PkeyBlocks::all, table);
        if (failure.kind == Failure::Kind::none) {
            survey.finding.enforced = std::move(table);
        } else if (failure.kind != Failure::Kind::refusal) {
            survey.failed = true;
            subnet.devices.failed(fabric.target_of(enforcing), failure, "show its P_Keys");
            co_return;
        }
    }
    // If no switch enforces this port's P_Keys, a key in a later block may be the only sign of a partition.
    const bool needs_all = survey.finding.is_in_service && !survey.finding.enforced;
    co_await read_own_table(subnet, survey, needs_all ? PkeyBlocks::all : PkeyBlocks::first);
}

bool shows_partitions(const PkeySurvey& survey) {
    const PkeyFinding& finding = survey.finding;
    return !survey.failed &&
           (!is_open_table(finding.own.keys) || (finding.enforced && !is_open_table(finding.enforced->keys)));
}

Task<> read_later_blocks(Subnet& subnet, PkeySurvey& survey) {
    if (!survey.failed && survey.blocks == PkeyBlocks::first) co_await read_own_table(subnet, survey, PkeyBlocks::all);
}

void mark_newcomers(const Subnet& subnet, std::vector<PkeyFinding>& findings) {
    absl::flat_hash_set<Guid> known;
    for (const LidEntry& entry : subnet.storage.lids()) known.insert(entry.port);
    for (PkeyFinding& finding : findings) finding.is_newcomer = !known.contains(finding.port.guid);
}

std::vector<PkeyFinding> take_findings(FabricState& fabric, std::vector<PkeySurvey>& surveys) {
    std::vector<PkeyFinding> findings;
    findings.reserve(surveys.size());
    for (PkeySurvey& survey : surveys) {
        if (survey.failed) continue;
        acknowledge_pkeys(fabric, survey.port, survey.finding.own.keys);
        if (survey.finding.enforced)
            acknowledge_pkeys(fabric, fabric.topology[survey.port].peer, survey.finding.enforced->keys);
        findings.push_back(std::move(survey.finding));
    }
    return findings;
}

std::vector<PkeySurvey> surveys_of(const FabricState& fabric, const KeptPartitions& kept,
                                   const std::vector<PortRef>& ports) {
    std::vector<PkeySurvey> surveys;
    for (const PortRef port : ports) {
        const auto identity = PortIdentity::of(fabric.topology, fabric.topology[port].end_port, fabric.own_end_port());
        if (!kept.knows(identity.guid))
            surveys.push_back(
                {port, {.port = identity, .node = port.node, .is_in_service = is_in_service(fabric, port)}});
    }
    return surveys;
}

}  // namespace

void report_kept_partitions(const Subnet& subnet, const KeptPartitions& kept) {
    const Topology& topology = subnet.fabric.topology;
    const std::string remedy = fmt::format(
        "Put the site's partitions file {}, and reload. Only to give every port access to every other, write "
        "`Default=0x7fff, ipoib : ALL=full;` in it.",
        subnet.wanted.config->files.partitions.empty() ? "where -P names it"
                                                       : "at " + subnet.wanted.config->files.partitions);
    if (kept.fallback() == Fallback::open) {
        subnet.reporter.log.report(
            {"W5133",
             fmt::format("{} holds other P_Keys than the rest of the fabric, which is open. With no "
                         "partitions file in force, it keeps them.",
                         topology.name(topology.find_end_port(kept.found().begin()->first))),
             remedy});
        return;
    }
    subnet.reporter.log.report(
        {"W5132",
         fmt::format("The fabric is partitioned, but no partitions file is in force. Ports keep the "
                     "P_Keys that they have. One whose keys cannot be found {}.",
                     kept.fallback() == Fallback::closed ? "is only a limited member of the default partition"
                                                         : "gets those of the partitions that were last applied"),
         remedy});
}

Task<> survey_pkeys(Subnet& subnet, KeptPartitions& kept, const std::vector<PortRef>& ports) {
    FabricState& fabric = subnet.fabric;

    std::vector<PkeySurvey> surveys = surveys_of(fabric, kept, ports);
    std::vector<PkeySurvey*> each;
    each.reserve(surveys.size());
    for (PkeySurvey& survey : surveys) each.push_back(&survey);
    co_await for_each_concurrently(each, ports_at_once,
                                   [&subnet](PkeySurvey* survey) { return read_both_tables(subnet, *survey); });
    const Tenants& tenants = tenants_of(*subnet.wanted.config);
    const bool may_be_partitioned =
        !kept.is_open() || !tenants.all().empty() || std::ranges::any_of(surveys, shows_partitions);
    if (may_be_partitioned)
        co_await for_each_concurrently(each, ports_at_once,
                                       [&subnet](PkeySurvey* survey) { return read_later_blocks(subnet, *survey); });

    std::vector<PkeyFinding> findings = take_findings(fabric, surveys);
    // Who holds a tenant's key is for the tenant's records to say. A port may have missed its removal.
    for (PkeyFinding& finding : findings) {
        blank_tenant_keys(finding.own.keys, tenants);
        if (finding.enforced) blank_tenant_keys(finding.enforced->keys, tenants);
    }
    if (may_be_partitioned && kept.can_tell_newcomers && !findings.empty()) mark_newcomers(subnet, findings);
    kept.learn(findings);
}

}  // namespace weft::sm
