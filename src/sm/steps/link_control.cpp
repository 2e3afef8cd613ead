#include "sm/steps/link_control.hpp"

#include "fabric/connectivity.hpp"
#include "intent/places.hpp"
#include "sm/master/unacknowledged.hpp"

namespace weft::sm {
namespace {

// A switch answers the Set first, and changes the port a moment later.
constexpr unsigned most_physical_state_reads = 6;
constexpr Duration first_physical_state_pause = 10ms;
constexpr Duration pause_after_refusal = 1min;

}  // namespace

std::shared_ptr<LinkControl::Request> LinkControl::request(PortOrder::Kind kind, GuidPort port) {
    const auto made = std::make_shared<Request>(Request{kind, port});
    requests_.push_back(made);
    if (kind == PortOrder::Kind::enable) to_enable_.insert(port);
    return made;
}

std::vector<GuidPort> LinkControl::open_resets() const {
    std::vector<GuidPort> ports;
    for (const auto& weak : requests_)
        if (const auto open = weak.lock(); open && open->kind == PortOrder::Kind::reset && open->is_open())
            ports.push_back(open->port);
    return ports;
}

std::vector<std::shared_ptr<LinkControl::Request>> LinkControl::requests_for(const Job& job) const {
    std::vector<std::shared_ptr<Request>> found;
    for (const auto& weak : requests_)
        if (const auto open = weak.lock(); open && open->kind == job.kind && open->port == job.place && open->is_open())
            found.push_back(open);
    return found;
}

// A port that has left the intent is enabled, also if it was a peer that took the order.
void LinkControl::follow_intent() {
    const auto& disabled = wanted_.planned->disabled_ports;
    if (followed_.shares_with(wanted_.planned)) return;
    for (const auto& [port, record] : followed_->disabled_ports) to_enable_.insert(port);
    std::erase_if(to_enable_, [&](GuidPort port) { return disabled.contains(port); });
    followed_ = wanted_.planned;
}

void LinkControl::list_jobs() {
    using enum PortOrder::Kind;
    jobs_.clear();
    const auto add = [this](PortOrder::Kind kind, GuidPort place) {
        const Job job{kind, place, find_port(fabric_.topology, place)};
        if (!job.port || !present_switch(fabric_.topology, place.node)) return;
        if (kind == disable && fabric_[job.port].info.physical_state == wire::PhysicalState::disabled)
            conclude(job, false);
        else if (std::ranges::all_of(requests_for(job), &Request::may_begin))
            jobs_.push_back(job);
    };
    for (const GuidPort port : std::set(to_enable_)) add(enable, port);
    for (const auto& [port, record] : wanted_.planned->disabled_ports) add(disable, port);
    for (const GuidPort port : open_resets())
        // A reset would enable it.
        if (!wanted_.planned->disabled_ports.contains(port)) add(reset, port);
}

Task<bool> LinkControl::before_pass() {
    requests_.remove_if([](const auto& weak) { return weak.expired(); });
    follow_intent();
    list_jobs();
    std::erase_if(troubles_,
                  [this](const auto& trouble) { return std::ranges::count(jobs_, trouble.first, &Job::place) == 0; });

    bool has_changed = false;
    std::vector<PortRef> trunks;
    const std::vector<Job> jobs = std::exchange(jobs_, {});
    for (const Job& job : jobs) {
        // Holding a trunk out moves directed routes off it too.
        if (job.kind != PortOrder::Kind::enable && is_trunk(job.port) &&
            (fabric_[job.port].info.state > wire::PortState::init || is_reached_by_its_cable(job.port))) {
            jobs_.push_back(job);
            trunks.push_back(job.port);
            continue;
        }
        const bool was_sent = co_await carry_out(job);
        has_changed |= was_sent;
    }
    hold_outs_.expect_down(std::move(trunks));
    co_return has_changed;
}

Task<> LinkControl::after_pass() {
    const std::vector<Job> jobs = std::exchange(jobs_, {});
    for (const Job& job : jobs) {
        const bool is_still_wanted =
            job.kind == PortOrder::Kind::reset ? !requests_for(job).empty() : !to_enable_.contains(job.place);
        // A switch that has not taken its new LFT may still send packets there.
        if (is_still_wanted &&
            (!fabric_.topology[job.port].held_out || switches_behind_drain(subnet_, job.place).empty()))
            co_await carry_out(job);
    }
}

bool LinkControl::is_trunk(PortRef port) const {
    const PortRef far = fabric_.topology[port].peer;
    return far && fabric_.topology[far.node].is_switch();
}

// Whether SMPs to the port's switch arrive by this very port.
bool LinkControl::is_reached_by_its_cable(PortRef port) const {
    const auto exits = devices_.directed_routes.exits_to({port.node});
    return exits && !exits->empty() && exits->back() == fabric_.topology[port].peer;
}

std::optional<Diagnostic> LinkControl::objection_to(const Job& job) const {
    const Topology& topology = fabric_.topology;
    const PortRef far = topology[job.port].peer;
    if (job.kind == PortOrder::Kind::enable || !far) return std::nullopt;
    const bool is_last_way = is_trunk(job.port) && parted_by(topology, {job.port}, [](PortRef) { return false; });
    if (is_trunk(job.port) && !is_last_way && fabric_[job.port].info.state == wire::PortState::active &&
        hold_outs_.has_given_up())
        return Diagnostic{
            "E8143",
            fmt::format("{} stays up: the routing engine finds no safe routing without it.", topology.name(job.port)),
            "First mend or undrain the other cables in `weft links --trouble`."};
    // Only an operator who has just confirmed it may lock the manager out. Otherwise not even a restart of the switch
    // would let it back in.
    const bool locks_out =
        far == fabric_.own ? requests_for(job).empty() : is_last_way && is_reached_by_its_cable(job.port);
    if (job.kind == PortOrder::Kind::reset || !locks_out) return std::nullopt;
    return Diagnostic{
        "E8144",
        fmt::format(
            "{} is not disabled: it is this manager's only way to that switch, so nothing could enable it again.",
            topology.name(job.port)),
        "Mend another cable to that switch, or take the order back with `weft port enable`."};
}

// True if the link may have changed.
Task<bool> LinkControl::carry_out(Job job) {
    using enum PortOrder::Kind;
    using wire::PhysicalState;
    if (!devices_.is_usable(job.port)) co_return false;
    // Each try may bounce the link, and so bring another pass.
    if (const auto tried = refused_at_.find(job.place); tried != refused_at_.end() &&
                                                        loop_.now() - tried->second < pause_after_refusal &&
                                                        job.kind == disable && requests_for(job).empty())
        co_return false;
    if (const auto objection = objection_to(job)) {
        refuse(job, *objection);
        co_return false;
    }
    const std::optional<wire::PortInfo> now = co_await read_first(job);
    if (!now) co_return false;
    if (job.kind != reset && (now->physical_state == PhysicalState::disabled) == (job.kind == disable)) {
        fabric_.edit(job.port).info.physical_state = now->physical_state;
        conclude(job, false);
        co_return false;
    }

    const PortRef far = fabric_.topology[job.port].peer;
    const bool may_lose_reply = job.kind != enable && is_reached_by_its_cable(job.port);
    wire::PortInfo wanted = now->unchanged();
    if (job.kind != enable) wanted.state = wire::PortState::down;
    wanted.physical_state = job.kind == disable ? PhysicalState::disabled : PhysicalState::polling;
    const auto reply = co_await devices_.set(Target{job.port.node}, wanted, fabric_.port_info_modifier(job.port));
    if (!reply && !(may_lose_reply && reply.failure.kind == Failure::Kind::silence)) {
        fail(job, reply.failure);
        co_return false;
    }
    note_link_change(job);
    co_await confirm(job, far, bool{reply});
    co_return true;
}

// Had a cable on the way been moved, the directed route would end at another switch, whose port must be left alone.
Task<std::optional<wire::PortInfo>> LinkControl::read_first(Job job) {
    const Target target{job.port.node};
    const auto identity = co_await devices_.get<wire::NodeInfo>(target);
    if (!identity || identity->node_guid != job.place.node) {
        fail(job, identity ? Failure{Failure::Kind::nonsense} : identity.failure);
        co_return std::nullopt;
    }
    const auto now = co_await devices_.get<wire::PortInfo>(target, fabric_.port_info_modifier(job.port));
    if (now) co_return *now;
    fail(job, now.failure);
    co_return std::nullopt;
}

void LinkControl::note_link_change(const Job& job) {
    const PortRef far = fabric_.topology[job.port].peer;
    const bool is_own_cable = far && far == fabric_.own;
    agenda_.look_at({is_own_cable ? far.node : job.port.node});
    if (job.kind == PortOrder::Kind::enable || !far) return;
    for (const PortRef end : {job.port, far}) {
        ++fabric_.edit(end).ordered_downs;
        // A port may reset its tables with its link.
        fabric_.doubt_pkeys(end);
        fabric_.edit(end).tables.reset();
    }
    if (is_trunk(job.port)) agenda_.look_at({far.node});
    // The loss of the manager's own link must be seen by discovery, since it ends the term.
    if (!is_own_cable) editor_.remove_cable(job.port);
}

// Reads the port back. If its switch is now out of reach, only the cable's other end can tell.
Task<> LinkControl::confirm(Job job, PortRef far, bool was_answered) {
    const bool is_in_reach = fabric_.is_present(job.port) && far != fabric_.own;
    const bool is_disabling = job.kind == PortOrder::Kind::disable;
    const bool shows_itself = is_in_reach && job.kind != PortOrder::Kind::reset;
    const PortRef asked = is_in_reach ? job.port : far;
    bool is_done = was_answered && !shows_itself;
    for (unsigned reads = 0; !is_done && reads < most_physical_state_reads; ++reads) {
        if (reads > 0) co_await sleep_for(loop_, first_physical_state_pause * (1 << (reads - 1)));
        const auto now = co_await devices_.get<wire::PortInfo>(Target{asked.node}, fabric_.port_info_modifier(asked));
        if (!now) co_return fail(job, now.failure);
        is_done = shows_itself ? (now->physical_state == wire::PhysicalState::disabled) == is_disabling
                               : now->state != wire::PortState::active;
    }
    if (!is_done) co_return fail(job, {Failure::Kind::refusal});
    fabric_.edit(job.port).info.physical_state =
        is_disabling ? wire::PhysicalState::disabled : wire::PhysicalState::polling;
    constexpr std::array outcomes{"disabled", "enabled", "reset"};
    reporter_.note_change(
        fmt::format("{} is {}", fabric_.topology.name(job.port), outcomes.at(static_cast<std::size_t>(job.kind))));
    conclude(job, true);
}

// One port that refuses must not stop the work on its whole switch.
void LinkControl::fail(const Job& job, Failure failure) {
    if (failure.kind != Failure::Kind::refusal)
        return devices_.failed({job.port.node}, failure, "change a port's state");
    refused_at_[job.place] = loop_.now();
    refuse(job,
           {"E8145", fmt::format("{} does not take the change of its physical state.", fabric_.topology.name(job.port)),
            "Check that this port exists and that the switch's own management has not locked it."});
}

void LinkControl::refuse(const Job& job, const Diagnostic& why) {
    const auto requests = requests_for(job);
    for (const auto& open : requests) open->refusal = why;
    to_enable_.erase(job.place);
    if (job.kind != PortOrder::Kind::disable) return;
    if (troubles_.insert_or_assign(job.place, why).second && requests.empty()) reporter_.log.report(why);
}

void LinkControl::conclude(const Job& job, bool was_needed) {
    for (const auto& open : requests_for(job)) {
        open->is_done = true;
        open->was_needed = was_needed;
    }
    if (job.kind == PortOrder::Kind::enable) to_enable_.erase(job.place);
    troubles_.erase(job.place);
    refused_at_.erase(job.place);
}

void LinkControl::add_troubles(Diagnostics& troubles) const {
    for (const auto& [port, trouble] : troubles_) troubles.push_back(trouble);
}

}  // namespace weft::sm
