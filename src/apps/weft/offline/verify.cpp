// `weft verify`: checks the LFTs that any manager has dumped for lost routes and credit loops. Most of this file
// reconciles the LIDs of the dump with those of the fabric file.
#include <algorithm>

#include "apps/weft/inputs.hpp"
#include "apps/weft/offline/results.hpp"
#include "base/text.hpp"
#include "dumps/readers.hpp"
#include "fabric/fabric_file.hpp"
#include "fabric/missing_lids.hpp"

namespace weft::cli {
namespace {

// Some fabric files give no true GUID for a port. Match such a port to the dump by its LID, and put the fabric's GUID
// for it in `holders`.
void match_by_lid_where_needed(const Topology& topology, Indexed<Lid, Guid>& holders) {
    absl::flat_hash_map<Guid, Guid> stand_ins;
    for (const Lid lid : holders.ids()) {
        const EndPortId owner = topology.owner_of(lid);
        if (owner && holders[lid] && !topology.find_end_port(holders[lid]) &&
            (is_made_up(topology[owner].guid) || topology.node_of(owner).is_inside_switch))
            stand_ins[holders[lid]] = topology[owner].guid;
    }
    for (Guid& holder : holders)
        if (const auto stand_in = stand_ins.find(holder); stand_in != stand_ins.end()) holder = stand_in->second;
}

// The dump's LIDs win over the fabric file's, since those are the ones that its entries mean.
void take_dumped_lids(Topology& topology, const Indexed<Lid, Guid>& holders) {
    for (std::size_t first = 1, end = 0; first < holders.size(); first = end) {
        const Guid guid = holders[Lid{first}];
        for (end = first + 1; end < holders.size() && holders[Lid{end}] == guid;) ++end;
        const EndPortId port = guid ? topology.find_end_port(guid) : EndPortId{};
        if (!port) continue;
        const auto lmc = static_cast<std::uint8_t>(std::min<unsigned>(std::bit_width(end - first) - 1, 7));
        if (topology[port].lid != Lid{first} || topology[port].lmc < lmc) topology.set_lid(port, Lid{first}, lmc);
    }
}

// opensm-subnet.lst, iblinkinfo and opensm.fdbs give only base LIDs. The LMC shows in the tables: each host's switch
// delivers that host's further LIDs to it.
void take_lmc_from_tables(Topology& topology, const StoredTables& stored) {
    Indexed<SwitchId, const Lft*> tables(topology.switches().size());
    for (const StoredTables::Section& section : stored.switches) {
        const EndPortId port = topology.find_end_port(section.guid);
        const NodeId node = port ? topology[port].at.node : topology.find_node(section.guid);
        if (node && topology[node].is_switch()) tables[topology[node].switch_id] = &section.contents;
    }
    std::vector<EndPortId> hosts;
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id) && topology.is_destination(id) && tables[topology[id].attachment.id] != nullptr)
            hosts.push_back(id);
    const auto all_receive = [&](std::uint8_t lmc) {
        return std::ranges::all_of(hosts, [&](EndPortId id) {
            const EndPort& host = topology[id];
            const Lft& table = *tables[host.attachment.id];
            bool fits = host.lmc == 0 && host.lid.value() % (1U << lmc) == 0;
            for (const Lid lid : EndPort{.lid = host.lid, .lmc = lmc}.lids())
                fits = fits && (lid == host.lid || (!topology.owner_of(lid) && table[lid] == host.attachment.port));
            return fits;
        });
    };
    std::uint8_t lmc = 0;
    while (lmc < 7 && all_receive(lmc + 1)) ++lmc;
    if (lmc == 0) return;
    for (const EndPortId id : hosts) topology.set_lid(id, topology[id].lid, lmc);
}

// Gives made-up LIDs to ports that have none, so that the verifier reports them as unreachable instead of skipping
// them.
Result<Done> cover_ports_without_lids(Topology& topology, Diagnostics& warnings) {
    std::vector<EndPortId> lacking;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].lid == Lid{}) lacking.push_back(id);
    if (lacking.size() == topology.end_ports().size())
        return Diagnostic{
            "E4403", "neither file says which port of this fabric has which LID.",
            "Check that both are of one fabric, and dump the tables with their destinations: without -n."};
    if (!lacking.empty())
        warnings.push_back({"W4404",
                            fmt::format("{} no usable LID in either file, such as {}.",
                                        counted(lacking.size(), "port has", "ports have"), topology.name(lacking[0])),
                            "Routes to such ports count as lost, under LIDs made up for them."});
    return assign_missing_lids(topology);
}

Exit run_verify(const Invocation& invocation) {
    Topology topology = load_fabric(invocation.text("FABRIC"));
    const std::string path = invocation.text("TABLES");
    StoredTables stored = value_or_stop(read_tables(read_input(path, dump_file_limit), path));

    match_by_lid_where_needed(topology, stored.holders);
    take_dumped_lids(topology, stored.holders);
    take_lmc_from_tables(topology, stored);
    Routes routes;
    routes.tables = place_tables(topology, stored, routes.warnings);
    value_or_stop(cover_ports_without_lids(topology, routes.warnings));

    TableCheck check{assess(topology, routes, verify(topology, routes)), verify_host_routes(topology, routes)};
    check.tables = std::ranges::count_if(routes.tables, &Lft::block_count);
    const Verdict& deciding = invocation.has("--hosts-only") ? check.host_verdict : check.assessment.verdict;
    check.passed = deciding.lost_routes == 0 && deciding.credit_loop.empty();
    reporter(invocation.has("--json")).table_check(topology, check);
    return check.passed ? Exit::fine : Exit::found_trouble;
}

}  // namespace

Command verify_command() {
    return {"verify",
            "Check any manager's LFTs for lost routes and loops, and measure their bandwidth",
            {fabric_parameter(),
             {"TABLES", "FILE", "opensm-lfts.dump, opensm.fdbs, or the output of dump_fts or ibroute"},
             {"--hosts-only", "", "Let only the routes between hosts decide the exit status"},
             json_parameter()},
            run_verify,
            "Tables do not say which VLs their routes use, so credit loops are judged as on one VL."};
}

}  // namespace weft::cli
