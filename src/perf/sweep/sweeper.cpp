#include "perf/sweep/sweeper.hpp"

namespace weft::perf {
namespace {

constexpr unsigned most_redirections = 4;
// A rise on one port and a reset on another can cancel out, so sums are not trusted for ever.
constexpr unsigned most_quiet_sweeps = 9;

Reading reading_after(const Failure& failure) {
    return failure.kind == Failure::Kind::silence ? Reading::silent : Reading::refused;
}

}  // namespace

void Sweeper::follow(std::shared_ptr<const Snapshot> snapshot) {
    if (!snapshot || !snapshot_ || snapshot->term != snapshot_->term) agents_.clear();
    snapshot_ = std::move(snapshot);
    // A port that has been down may have been restarted, with other firmware.
    for (const EndPortId id : agents_.ids())
        if (!takes_queries(*snapshot_, id)) agents_[id] = {};
}

void Sweeper::forget_agents() {
    for (Agent& agent : agents_) agent = {};
}

Task<SweepStatistics> Sweeper::sweep() {
    statistics_ = {};
    const std::vector<EndPortId> agents = list_agents();
    const Task<> visits = for_each_concurrently(agents, options_.window, std::bind_front(&Sweeper::visit, this));
    co_await visits;
    co_return statistics_;
}

// Switches take longest, so they start first. Agents that were silent in the last sweep come last, to delay no other.
std::vector<EndPortId> Sweeper::list_agents() {
    const Topology& topology = *snapshot_->topology;
    agents_.resize(topology.end_ports().size());
    std::vector<EndPortId> agents;
    for (const EndPortId id : topology.end_ports()) {
        const bool is_ignored = options_.switches_only && topology.node_of(id).type == NodeType::adapter &&
                                !totals_.is_to_clear(PortKey::of(topology, topology[id].at));
        if (!is_ignored && takes_queries(*snapshot_, id)) agents.push_back(id);
    }
    std::ranges::stable_sort(agents, {}, [&](EndPortId id) {
        return std::pair(agents_[id].was_silent, topology[id].at.port != management_port);
    });
    return agents;
}

// A port whose link has gone is read once more, for the errors that it went with.
std::vector<Sweeper::PortJob> Sweeper::list_jobs(EndPortId agent_port) {
    const Topology& topology = *snapshot_->topology;
    const Node& node = topology.node_of(agent_port);
    totals_.expect(node.guid, node.ports.size(), loop_.now());
    if (!node.is_switch()) return {{topology[agent_port].at.port}};
    std::vector<PortJob> jobs;
    jobs.reserve(node.ports.size());
    if (topology[node.switch_id].enhanced_port0) jobs.push_back({management_port});
    for (const PortNum port : node.external_ports()) {
        const bool linked =
            node.ports[port].peer || (*snapshot_)[PortRef{topology[agent_port].at.node, port}].info.link_is_up();
        if (totals_.exchange_linked({node.guid, port}, linked) || linked || totals_.is_to_clear({node.guid, port}))
            jobs.push_back({port});
    }
    return jobs;
}

Result<PmaDestination, std::string> Sweeper::destination_of(EndPortId agent_port) const {
    const auto address = address_of(*snapshot_, agent_port, agents_[agent_port]);
    if (!address) return address.error();
    return PmaDestination{*address, agents_[agent_port].was_silent ? Effort::hasty : Effort::full,
                          (*snapshot_->topology)[agent_port].at.port == management_port};
}

Task<> Sweeper::visit(EndPortId agent_port) {
    if (!takes_queries(*snapshot_, agent_port)) co_return;
    Visit visit{agent_port, (*snapshot_->topology)[agent_port].at, snapshot_->topology->node_of(agent_port).guid,
                list_jobs(agent_port)};
    while (!visit.jobs.empty() && takes_queries(*snapshot_, agent_port)) {
        if (!agents_[agent_port].sources) {
            const std::optional<Trouble> trouble = co_await ask_capabilities(agent_port);
            if (trouble) take_trouble(visit, *trouble);
            continue;
        }
        if (!std::exchange(visit.has_summed, true) && agents_[agent_port].sums_ports) {
            co_await read_sums(visit);
            continue;
        }
        std::vector<Task<>> others;
        while (others.size() + 1 < options_.device_window && visit.jobs.size() > 1 && agents_[agent_port].sources)
            others.push_back(read_ports(visit));
        co_await read_ports(visit);
        for (const Task<>& other : others) co_await other;
    }
    agents_[agent_port].sums = std::move(visit.sums);
    if (visit.has_restarted) agents_[agent_port] = {};
}

// Where traffic comes from PortCountersExtended, PortCounters is needed only for errors and PortXmitWait. If their sums
// over the whole switch have not changed, that query is spared for each port.
Task<> Sweeper::read_sums(Visit& visit) {
    const std::vector<std::uint64_t> before = std::exchange(agents_[visit.agent_port].sums, {});
    const wire::CounterSources sources = *agents_[visit.agent_port].sources;
    auto destination = destination_of(visit.agent_port);
    if (!destination || sources.narrow == 0 || sources.extended == 0) co_return;
    destination->effort = Effort::hasty;
    const PmaQuestion question{&wire::port_counters, wire::all_ports};
    const PmaReply reply = co_await PmaRequest(engine_, *destination, question);
    Agent& agent = agents_[visit.agent_port];
    if (reply.is_refused()) agent.sums_ports = false;
    if (!reply.is_good()) co_return;

    for (const wire::CounterName& each : wire::counters) {
        if ((sources.narrow & bit_of(each.counter)) == 0) continue;
        const wire::CounterField& field = wire::port_counters.fields[index_of(each.counter)];
        visit.sums.push_back(wire::read_bits(reply.payload.data(), field.offset, field.width));
        if (visit.sums.back() == field.limit()) co_return visit.sums.clear();
    }
    visit.is_quiet = visit.sums == before && agent.quiet_sweeps < most_quiet_sweeps;
    agent.quiet_sweeps = visit.is_quiet ? agent.quiet_sweeps + 1 : 0;
}

// Learns where the agent is, and what it counts.
Task<std::optional<Sweeper::Trouble>> Sweeper::ask_capabilities(EndPortId agent_port) {
    wire::ClassPortInfo info;
    for (unsigned redirections = 0; options_.ask_capabilities; ++redirections) {
        const auto destination = destination_of(agent_port);
        if (!destination) co_return Trouble{.clause = destination.error()};
        const PmaReply reply = co_await PmaRequest(engine_, *destination, PmaQuestion{});
        if (reply.has(wire::Status::redirect)) {
            if (auto trouble = redirect(agent_port, reply, redirections)) co_return trouble;
            continue;
        }
        if (reply.is_good()) info = wire::decode<wire::ClassPortInfo>(reply.payload);
        // An agent that refuses ClassPortInfo still has the mandatory PortCounters.
        else if (!reply.is_refused())
            co_return Trouble{reading_after(reply.failure), to_string(reply.failure)};
        agents_[agent_port].was_silent = false;
        break;
    }
    agents_[agent_port].sources = wire::counter_sources(info);
    agents_[agent_port].sums_ports = wire::sums_ports(info) && snapshot_->topology->node_of(agent_port).is_switch();
    co_return std::nullopt;
}

std::optional<Sweeper::Trouble> Sweeper::redirect(EndPortId agent_port, const PmaReply& reply, unsigned redirections) {
    agents_[agent_port] = {};
    if (!options_.follow_redirections) return Trouble{.clause = "redirects, and perfmgr_redir is FALSE"};
    if (redirections >= most_redirections) return Trouble{.clause = "redirects again and again"};
    agents_[agent_port].redirection =
        std::make_unique<const wire::ClassPortInfo>(wire::decode<wire::ClassPortInfo>(reply.payload));
    return std::nullopt;
}

// Goes on until no port is left, or until the agent must be asked for ClassPortInfo again.
Task<> Sweeper::read_ports(Visit& visit) {
    while (!visit.jobs.empty() && agents_[visit.agent_port].sources) {
        const PortJob job = visit.jobs.back();
        visit.jobs.pop_back();
        const auto destination = destination_of(visit.agent_port);
        if (!destination) {
            agents_[visit.agent_port] = {};
            give_up(visit, job.port, {.clause = destination.error()});
            co_return;
        }
        const Agent& agent = agents_[visit.agent_port];
        const PortRecord& record = (*snapshot_)[PortRef{visit.at.node, job.port}];
        totals_.note_link({visit.node, job.port}, record.trainings, record.ordered_downs);
        PortReader reader(totals_, {visit.node, job.port}, *agent.sources,
                          agent.redirection ? destination->address.lid : Lid{}, options_.clear_counters);
        // A switch may leave its port 0 out of the sums.
        if (visit.is_quiet && job.port != management_port) reader.skip_narrow_counters();
        const EndPortId holder = snapshot_->topology->owner_of(destination->address.lid);
        PmaQuestion question;
        PmaReply reply;
        while (reply.is_good() && reader.question()) {
            question = *reader.question();
            statistics_.clears += question.clears != 0 ? 1 : 0;
            reply = co_await PmaRequest(engine_, *destination, question);
            // A query may have waited for a whole repair to end, after which the LID may be another port's.
            if (snapshot_->topology->owner_of(destination->address.lid) != holder) co_return;
            if (reply.is_good()) reader.take(reply.payload, loop_.now());
        }
        if (!reader.update) {
            take_failure(visit, job, question, reply);
            continue;
        }
        ++statistics_.ports;
        if (reader.update->nearly_full != 0) visit.sums.clear();
        visit.has_restarted |= reader.update->was_reset;
        warnings_.reading(*snapshot_, {visit.at.node, job.port}, *reader.update, reply.failure);
    }
}

void Sweeper::take_trouble(Visit& visit, const Trouble& trouble) {
    // If the reply for one port redirected us here, only that port is given up.
    const bool is_one_ports = visit.jobs.back().redirections > 0;
    agents_[visit.agent_port] = {.was_silent = !is_one_ports && trouble.reading == Reading::silent};
    if (is_one_ports) {
        give_up(visit, visit.jobs.back().port, trouble);
        return visit.jobs.pop_back();
    }
    for (const PortJob& job : std::exchange(visit.jobs, {})) give_up(visit, job.port, trouble, false);
    if (takes_queries(*snapshot_, visit.agent_port)) warnings_.no_reading(*snapshot_, visit.at, trouble.clause);
}

void Sweeper::take_failure(Visit& visit, PortJob job, const PmaQuestion& question, const PmaReply& reply) {
    if (reply.is_good()) return give_up(visit, job.port, {.clause = "gives other counts each time it is asked"});
    Agent& agent = agents_[visit.agent_port];
    if (reply.has(wire::Status::redirect)) {
        if (const auto trouble = redirect(visit.agent_port, reply, job.redirections))
            return give_up(visit, job.port, *trouble);
        return visit.jobs.push_back({job.port, job.redirections + 1});
    }
    // The agent claimed extended counters that it does not have.
    if (reply.failure.status == wire::Status::unsupported_attribute &&
        question.attribute == &wire::extended_port_counters && job.redirections < most_redirections) {
        agent.sources = wire::counter_sources({});
        return visit.jobs.push_back({job.port, job.redirections + 1});
    }
    // Forgetting the agent has it asked for ClassPortInfo next. That shows whether all of it is silent, or has moved.
    if (reply.failure.kind == Failure::Kind::silence) agent = {};
    give_up(visit, job.port, {reading_after(reply.failure), to_string(reply.failure)});
}

void Sweeper::give_up(const Visit& visit, PortNum port, const Trouble& trouble, bool says_why) {
    // A node that left the fabric while it was being asked has not failed.
    if (!takes_queries(*snapshot_, visit.agent_port)) return;
    totals_.add_failure({visit.node, port}, trouble.reading);
    ++statistics_.ports;
    ++(trouble.reading == Reading::silent ? statistics_.silent : statistics_.refused);
    if (says_why) warnings_.no_reading(*snapshot_, {visit.at.node, port}, trouble.clause);
}

}  // namespace weft::perf
