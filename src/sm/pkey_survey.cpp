#include "sm/pkey_survey.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "sm/kept_partitions.hpp"
#include "sm/pkey_blocks.hpp"

namespace weft {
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

// None unless it enforces partitions, with a table that this term did not write for an earlier host.
PortRef witness_of(const FabricState& fabric, PortRef host) {
    const PortRef port = fabric.topology[host].peer;
    if (!port || !fabric.topology[port.node].is_switch() || pkey_capacity(fabric, port) == 0) return {};
    const PortRecord& record = fabric[port];
    const bool enforces = record.info.enforce_inbound || record.info.enforce_outbound;
    return enforces && (record.pkeys.empty() || is_in_service(fabric, host)) ? port : PortRef{};
}

Task<Failure> read_table(Context& context, PortRef port, PkeyBlocks blocks, PkeyFinding::Table& table) {
    const FabricState& fabric = context.fabric;
    Failure failure;
    if (fabric[port].pkey_state == PkeyState::acknowledged)
        table.keys = fabric[port].pkeys;
    else if (context.is_usable(port))
        failure = co_await read_pkeys(context, port, blocks, table.keys);
    else
        failure.kind = Failure::Kind::silence;
    table.is_full = std::cmp_equal(std::ranges::count_if(table.keys, &Pkey::is_valid), pkey_capacity(fabric, port));
    co_return failure;
}

Task<> read_own_table(Context& context, PkeySurvey& survey, PkeyBlocks blocks) {
    survey.blocks = blocks;
    const Failure failure = co_await read_table(context, survey.port, blocks, survey.finding.own);
    survey.failed = failure.kind != Failure::Kind::none;
    if (survey.failed) context.failed(context.fabric.target_of(survey.port), failure, "show its P_Keys");
}

Task<> read_both_tables(Context& context, PkeySurvey& survey) {
    const FabricState& fabric = context.fabric;
    if (const PortRef witness = witness_of(fabric, survey.port)) {
        PkeyFinding::Table table;
        const Failure failure = co_await read_table(context, witness, PkeyBlocks::all, table);
        if (failure.kind == Failure::Kind::none) {
            survey.finding.enforced = std::move(table);
        } else if (failure.kind != Failure::Kind::refusal) {
            survey.failed = true;
            context.failed(fabric.target_of(witness), failure, "show its P_Keys");
            co_return;
        }
    }
    // With no switch to vouch for a port that is at work, a key in a later block may be all that shows a partition.
    const bool needs_all = survey.finding.is_in_service && !survey.finding.enforced;
    co_await read_own_table(context, survey, needs_all ? PkeyBlocks::all : PkeyBlocks::first);
}

bool shows_partitions(const PkeySurvey& survey) {
    const PkeyFinding& finding = survey.finding;
    return !survey.failed &&
           (!is_open_table(finding.own.keys) || (finding.enforced && !is_open_table(finding.enforced->keys)));
}

Task<> read_later_blocks(Context& context, PkeySurvey& survey) {
    if (!survey.failed && survey.blocks == PkeyBlocks::first) co_await read_own_table(context, survey, PkeyBlocks::all);
}

void mark_strangers(const Context& context, std::vector<PkeyFinding>& findings) {
    absl::flat_hash_set<Guid> acquainted;
    for (const LidEntry& entry : context.storage.lids()) acquainted.insert(entry.port);
    for (PkeyFinding& finding : findings) finding.is_stranger = !acquainted.contains(finding.port.guid);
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

void report_kept_partitions(const Context& context) {
    const KeptPartitions& kept = *context.fabric.kept_partitions;
    const Topology& topology = context.fabric.topology;
    const std::string remedy = fmt::format(
        "Put the site's partitions file {}, and reload. Only to give every port access to every other, write "
        "`Default=0x7fff, ipoib : ALL=full;` in it.",
        context.config->files.partitions.empty() ? "where -P names it" : "at " + context.config->files.partitions);
    if (kept.fallback() == Fallback::open) {
        context.log.report({"W5133",
                            fmt::format("{} holds other P_Keys than the rest of the fabric, which is open. With no "
                                        "partitions file in force, it keeps them.",
                                        topology.name(topology.find_end_port(kept.found().begin()->first))),
                            remedy});
        return;
    }
    context.log.report(
        {"W5132",
         fmt::format("The fabric is partitioned, but no partitions file is in force. Ports keep the "
                     "P_Keys that they have. One whose keys cannot be found {}.",
                     kept.fallback() == Fallback::closed ? "is only a limited member of the default partition"
                                                         : "gets those of the partitions that were last applied"),
         remedy});
}

std::vector<PkeySurvey> surveys_of(const FabricState& fabric, const std::vector<PortRef>& ports) {
    std::vector<PkeySurvey> surveys;
    for (const PortRef port : ports) {
        const auto identity = PortIdentity::of(fabric.topology, fabric.topology[port].end_port, fabric.own_end_port());
        if (!fabric.kept_partitions->knows(identity.guid))
            surveys.push_back(
                {port, {.port = identity, .node = port.node, .is_in_service = is_in_service(fabric, port)}});
    }
    return surveys;
}

}  // namespace

Task<> survey_pkeys(Context& context, const std::vector<PortRef>& ports) {
    FabricState& fabric = context.fabric;
    if (context.config->partitions) {
        fabric.kept_partitions = nullptr;
        co_return;
    }
    const bool is_first = !fabric.kept_partitions;
    if (is_first) {
        fabric.kept_partitions =
            std::make_shared<KeptPartitions>(context.config->last_partitions, context.config->allow_both_pkeys);
        fabric.kept_partitions->can_tell_strangers = !context.storage.lids().empty();
    }
    KeptPartitions& kept = *fabric.kept_partitions;
    const auto before = std::pair(kept.is_open() || is_first, kept.fallback());

    std::vector<PkeySurvey> surveys = surveys_of(fabric, ports);
    std::vector<PkeySurvey*> each;
    each.reserve(surveys.size());
    for (PkeySurvey& survey : surveys) each.push_back(&survey);
    co_await for_each_concurrently(each, steps_at_once,
                                   [&context](PkeySurvey* survey) { return read_both_tables(context, *survey); });
    const bool may_be_partitioned = !kept.is_open() || std::ranges::any_of(surveys, shows_partitions);
    if (may_be_partitioned)
        co_await for_each_concurrently(each, steps_at_once,
                                       [&context](PkeySurvey* survey) { return read_later_blocks(context, *survey); });

    std::vector<PkeyFinding> findings = take_findings(fabric, surveys);
    if (may_be_partitioned && kept.can_tell_strangers && !findings.empty()) mark_strangers(context, findings);
    kept.learn(findings);
    if (!kept.is_open() && before != std::pair(false, kept.fallback())) report_kept_partitions(context);
}

}  // namespace weft
