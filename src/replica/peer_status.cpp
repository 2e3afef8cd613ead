// What a Replica says of its peers: in the status, and in the log when that changes.
#include "replica/conflicts.hpp"
#include "replica/replica.hpp"

namespace weft::replica {
namespace {

// A peer that starts a moment later, or restarts, is not worth a warning in the log.
constexpr Duration unreported_trouble = 3s;

Diagnostic differing_files(std::string_view whose, const std::vector<std::string>& keys) {
    return {"W2510", fmt::format("{} differ from the policy in force, in {}.", whose, fmt::join(keys, ", ")),
            "The policy in force stays, through a takeover too. Make the files equal to the master's. Or put the "
            "files that you mean on the master, and run `weft reload` there."};
}

}  // namespace

std::optional<Diagnostic> Replica::trouble_with(const Peer& peer) const {
    if (peer.is_this_manager) return std::nullopt;
    const Remote* remote = remote_of(peer);
    const std::string who =
        remote != nullptr ? fmt::format("{} at {}", remote->sender.node, peer.link->url()) : "at " + peer.link->url();
    const bool is_in_reach = remote != nullptr && exchange_->is_in_reach(*remote);
    if (peer.failure && peer.failure->code != no_answer)
        return Diagnostic{peer.failure->code, fmt::format("The peer {} shares nothing: {}", who, peer.failure->cause),
                          peer.failure->remedy, peer.failure->place};
    if (peer.failure || !is_in_reach)
        return Diagnostic{no_answer,
                          fmt::format("The peer {} is out of reach: {}", who,
                                      peer.failure ? peer.failure->cause : "it does not answer."),
                          peer.failure ? peer.failure->remedy : "Check that it runs, and the network to it."};
    if (!remote->is_on_same_fabric)
        return Diagnostic{"E2511",
                          fmt::format("The peer {} shares nothing: it manages another subnet. No manager has been seen "
                                      "on this one at its port, {}.",
                                      who, peer.port),
                          "Check the URL in --peer, that manager's -g, and whether its port has a link."};
    const wire::SmState state = remote->sender.state;
    if (exchange_->leads() && state != wire::SmState::standby &&
        (state != wire::SmState::discovering ||
         std::ranges::count(manager_->standing().managers_on_fabric, peer.port) == 0))
        return Diagnostic{
            "W2517", fmt::format("The peer {} is no standby: it is {}.", who, to_string(state)),
            state == wire::SmState::master
                ? "The fabric is in pieces, or the two do not trust each other. They still share their orders."
                : "It cannot take over like that. Check its link, and `weft status` there."};
    if (!remote->sender.disk_trouble.empty())
        return Diagnostic{
            "E2512", fmt::format("The peer {} stores nothing: its cache folder {}", who, remote->sender.disk_trouble),
            "`weft status` on that manager names the file."};
    return std::nullopt;
}

Diagnostics Replica::troubles() const {
    if (!exchange_) return {};
    Diagnostics found = open_conflicts(storage_.journal());
    const Inheritance& inherited = manager_->intent.current().inherited;
    if (inherited.fault)
        found.push_back({"E2513",
                         "The policy in force cannot be used here, so as master this manager would leave ports the "
                         "P_Keys that they have: " +
                             inherited.fault->cause,
                         "Run the same release on all managers.", inherited.fault->place});
    if (!inherited.differences.empty()) found.push_back(differing_files("This manager's files", inherited.differences));
    for (const Peer& peer : peers_) {
        const Remote* remote = remote_of(peer);
        if (auto trouble = trouble_with(peer))
            found.push_back(*std::move(trouble));
        else if (remote != nullptr && !remote->sender.differences.empty())
            found.push_back(differing_files(fmt::format("The files of {} at {}", remote->sender.node, peer.link->url()),
                                            remote->sender.differences));
    }
    return found;
}

std::vector<PeerStatus> Replica::statuses() const {
    std::vector<PeerStatus> statuses;
    for (const Peer& peer : peers_) {
        if (peer.is_this_manager) continue;
        PeerStatus& status = statuses.emplace_back(PeerStatus{.url = peer.link->url(), .port = peer.port});
        const Remote* remote = remote_of(peer);
        if (remote == nullptr) continue;
        status.node = remote->sender.node;
        if (exchange_->is_in_reach(*remote) && remote->is_on_same_fabric) status.state = remote->sender.state;
        status.is_in_step = is_in_step(*remote) && !trouble_with(peer);
    }
    return statuses;
}

void Replica::notice_changes() {
    for (Peer& peer : peers_) {
        const Remote* remote = remote_of(peer);
        const bool is_fit = remote != nullptr && is_in_step(*remote);
        if (!std::exchange(peer.was_ready, is_fit) && is_fit) manager_->review_election();

        const auto trouble = trouble_with(peer);
        if (!trouble) {
            peer.was_well = loop_.now();
            if (remote != nullptr && (std::exchange(peer.reported, {}) || !std::exchange(peer.was_met, true)))
                log_.info("The peer {} at {} is in step.{}", remote->sender.node, peer.link->url(),
                          peer.link->is_confidential()
                              ? ""
                              : " It is not reached by TLS, so no M_Key or SM_Key is sent to it.");
            continue;
        }
        const bool is_refusal = peer.failure && peer.failure->code != no_answer;
        // Until both have discovered the fabric, neither can tell whether the other is on it.
        const bool is_discovering =
            manager_->standing().state == wire::SmState::discovering ||
            (remote != nullptr && !remote->is_on_same_fabric && remote->sender.state == wire::SmState::discovering);
        if (peer.reported == trouble->code ||
            (!is_refusal && (is_discovering || loop_.now() < peer.was_well + unreported_trouble)))
            continue;
        peer.reported = trouble->code;
        log_.report(*trouble);
    }
}

}  // namespace weft::replica
