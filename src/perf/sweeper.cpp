#include "perf/sweeper.hpp"

namespace weft::perf {
namespace {

constexpr unsigned most_detours = 4;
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

// Switches take longest, so they start first. Those that did not answer last time delay nobody else.
std::vector<EndPortId> Sweeper::list_agents() {
    const Topology& topology = *snapshot_->topology;
    agents_.resize(topology.end_ports().size());
    std::vector<EndPortId> agents;
    for (const EndPortId id : topology.end_ports()) {
        const bool is_ignored = options_.switches_only && topology.node_of(id).type == NodeType::adapter;
        if (!is_ignored && takes_queries(*snapshot_, id)) agents.push_back(id);
    }
    std::ranges::stable_sort(agents, {}, [&](EndPortId id) {
        return std::pair(agents_[id].was_silent, topology[id].at.port != management_port);
    });
    return agents;
}

// A port whose link has gone is read once more, for the errors that it went with.
std::vector<Sweeper::Turn> Sweeper::list_turns(EndPortId home) {
    const Topology& topology = *snapshot_->topology;
    const Node& node = topology.node_of(home);
    ledger_.expect(node.guid, node.ports.size(), loop_.now());
    if (!node.is_switch()) return {{topology[home].at.port}};
    std::vector<Turn> turns;
    turns.reserve(node.ports.size());
    if (topology[node.switch_id].enhanced_port0) turns.push_back({management_port});
    for (const PortNum port : node.external_ports()) {
        const bool linked =
            node.ports[port].peer || (*snapshot_)[PortRef{topology[home].at.node, port}].info.link_is_up();
        if (ledger_.exchange_linked({node.guid, port}, linked) || linked) turns.push_back({port});
    }
    return turns;
}

Result<Destination, std::string> Sweeper::destination_of(EndPortId home) const {
    const auto address = address_of(*snapshot_, home, agents_[home]);
    if (!address) return address.error();
    return Destination{*address, agents_[home].was_silent ? 0 : snapshot_->config->retries,
                       (*snapshot_->topology)[home].at.port == management_port};
}

Task<> Sweeper::visit(EndPortId home) {
    if (!takes_queries(*snapshot_, home)) co_return;
    Visit visit{home, (*snapshot_->topology)[home].at, snapshot_->topology->node_of(home).guid, list_turns(home)};
    while (!visit.turns.empty() && takes_queries(*snapshot_, home)) {
        if (!agents_[home].sources) {
            const std::optional<Trouble> trouble = co_await greet(home);
            if (trouble) take_trouble(visit, *trouble);
            continue;
        }
        if (!std::exchange(visit.has_summed, true) && agents_[home].sums_ports) {
            co_await read_sums(visit);
            continue;
        }
        std::vector<Task<>> others;
        while (others.size() + 1 < options_.device_window && visit.turns.size() > 1 && agents_[home].sources)
            others.push_back(read_ports(visit));
        co_await read_ports(visit);
        for (const Task<>& other : others) co_await other;
    }
    agents_[home].sums = std::move(visit.sums);
    if (visit.has_restarted) agents_[home] = {};
}

// Where only errors and waits come from PortCounters, one query for their sums can spare one for each port.
Task<> Sweeper::read_sums(Visit& visit) {
    const std::vector<std::uint64_t> before = std::exchange(agents_[visit.home].sums, {});
    const wire::CounterSources sources = *agents_[visit.home].sources;
    auto destination = destination_of(visit.home);
    if (!destination || sources.narrow == 0 || sources.extended == 0) co_return;
    destination->retries = 0;
    const Question question{&wire::port_counters, wire::all_ports};
    const Answer answer = co_await queries_.ask(*destination, question);
    Agent& agent = agents_[visit.home];
    if (answer.failure.kind == Failure::Kind::refusal && !answer.has(wire::Status::busy)) agent.sums_ports = false;
    if (!answer.is_good()) co_return;

    for (const wire::CounterName& each : wire::counters) {
        if ((sources.narrow & bit_of(each.counter)) == 0) continue;
        const wire::CounterField& field = wire::port_counters.fields[index_of(each.counter)];
        visit.sums.push_back(wire::read_bits(answer.payload.data(), field.offset, field.width));
        if (visit.sums.back() == field.limit()) co_return visit.sums.clear();
    }
    visit.is_quiet = visit.sums == before && agent.quiet_sweeps < most_quiet_sweeps;
    agent.quiet_sweeps = visit.is_quiet ? agent.quiet_sweeps + 1 : 0;
}

// Learns where the agent is, and what it counts.
Task<std::optional<Sweeper::Trouble>> Sweeper::greet(EndPortId home) {
    wire::ClassPortInfo info;
    for (unsigned detours = 0; options_.ask_capabilities; ++detours) {
        const auto destination = destination_of(home);
        if (!destination) co_return Trouble{.clause = destination.error()};
        const Answer answer = co_await queries_.ask(*destination, Question{});
        if (answer.has(wire::Status::redirect)) {
            if (auto trouble = redirect(home, answer, detours)) co_return trouble;
            continue;
        }
        if (answer.is_good()) info = wire::decode<wire::ClassPortInfo>(answer.payload);
        // One that does not know the question still has the counters that all have.
        else if (answer.failure.kind != Failure::Kind::refusal || answer.has(wire::Status::busy))
            co_return Trouble{reading_after(answer.failure), to_string(answer.failure)};
        agents_[home].was_silent = false;
        break;
    }
    agents_[home].sources = wire::counter_sources(info);
    agents_[home].sums_ports = wire::sums_ports(info) && snapshot_->topology->node_of(home).is_switch();
    co_return std::nullopt;
}

std::optional<Sweeper::Trouble> Sweeper::redirect(EndPortId home, const Answer& answer, unsigned detours) {
    agents_[home] = {};
    if (!options_.follow_redirections) return Trouble{.clause = "redirects, and perfmgr_redir is FALSE"};
    if (detours >= most_detours) return Trouble{.clause = "redirects again and again"};
    agents_[home].redirection =
        std::make_unique<const wire::ClassPortInfo>(wire::decode<wire::ClassPortInfo>(answer.payload));
    return std::nullopt;
}

// Until the turns run out, or the agent must be greeted again.
Task<> Sweeper::read_ports(Visit& visit) {
    while (!visit.turns.empty() && agents_[visit.home].sources) {
        const Turn turn = visit.turns.back();
        visit.turns.pop_back();
        const auto destination = destination_of(visit.home);
        if (!destination) {
            agents_[visit.home] = {};
            give_up(visit, turn.port, {.clause = destination.error()});
            co_return;
        }
        const Agent& agent = agents_[visit.home];
        PortReader reader(ledger_, {visit.node, turn.port}, *agent.sources,
                          agent.redirection ? destination->address.lid : Lid{}, options_.clear_counters);
        // A switch may leave its port 0 out of the sums.
        if (visit.is_quiet && turn.port != management_port) reader.skip_narrow_counters();
        const EndPortId holder = snapshot_->topology->owner_of(destination->address.lid);
        Question question;
        Answer answer;
        while (answer.is_good() && reader.question()) {
            question = *reader.question();
            statistics_.clears += question.clears != 0 ? 1 : 0;
            answer = co_await queries_.ask(*destination, question);
            // A query can wait out a whole repair, and the LID may then be another port's.
            if (snapshot_->topology->owner_of(destination->address.lid) != holder) co_return;
            if (answer.is_good()) reader.take(answer.payload, loop_.now());
        }
        if (!reader.entry) {
            take_failure(visit, turn, question, answer);
            continue;
        }
        ++statistics_.ports;
        if (reader.entry->nearly_full != 0) visit.sums.clear();
        visit.has_restarted |= reader.entry->was_reset;
        findings_.reading(*snapshot_, {visit.at.node, turn.port}, *reader.entry, answer.failure);
    }
}

void Sweeper::take_trouble(Visit& visit, const Trouble& trouble) {
    // One port's answer led here, and the others need not share its fate.
    const bool is_one_ports = visit.turns.back().detours > 0;
    agents_[visit.home] = {.was_silent = !is_one_ports && trouble.reading == Reading::silent};
    if (is_one_ports) {
        give_up(visit, visit.turns.back().port, trouble);
        return visit.turns.pop_back();
    }
    for (const Turn& turn : std::exchange(visit.turns, {})) give_up(visit, turn.port, trouble, false);
    if (takes_queries(*snapshot_, visit.home)) findings_.no_reading(*snapshot_, visit.at, trouble.clause);
}

void Sweeper::take_failure(Visit& visit, Turn turn, const Question& question, const Answer& answer) {
    if (answer.is_good()) return give_up(visit, turn.port, {.clause = "gives other counts each time it is asked"});
    Agent& agent = agents_[visit.home];
    if (answer.has(wire::Status::redirect)) {
        if (const auto trouble = redirect(visit.home, answer, turn.detours)) return give_up(visit, turn.port, *trouble);
        return visit.turns.push_back({turn.port, turn.detours + 1});
    }
    // It has claimed more than it can do.
    if (answer.failure.status == wire::Status::unsupported_attribute &&
        question.attribute == &wire::extended_port_counters && turn.detours < most_detours) {
        agent.sources = wire::counter_sources({});
        return visit.turns.push_back({turn.port, turn.detours + 1});
    }
    // One question then tells whether it is this port or the whole agent, and whether that has moved.
    if (answer.failure.kind == Failure::Kind::silence) agent = {};
    give_up(visit, turn.port, {reading_after(answer.failure), to_string(answer.failure)});
}

void Sweeper::give_up(const Visit& visit, PortNum port, const Trouble& trouble, bool says_why) {
    // It left while it was being asked.
    if (!takes_queries(*snapshot_, visit.home)) return;
    ledger_.enter_failure({visit.node, port}, trouble.reading);
    ++statistics_.ports;
    ++(trouble.reading == Reading::silent ? statistics_.silent : statistics_.refused);
    if (says_why) findings_.no_reading(*snapshot_, {visit.at.node, port}, trouble.clause);
}

}  // namespace weft::perf
