#include "routing/engines/tree/shift_tuning.hpp"

#include <algorithm>
#include <numeric>

#include "base/cancellation.hpp"

namespace weft {
namespace {

// The largest fabric that is tuned, as channels times hosts. Beyond it, seconds of work gain only a few percent.
constexpr std::size_t most_cells = 1'200'000;
constexpr int most_rounds = 3;
constexpr double least_gain_of_a_round = 1.005;
// How much of the bandwidth that a new flow takes on a link counts as lost to the flows already there. It is below 1,
// since those may be limited elsewhere anyway.
constexpr float harm_share = 0.8F;
// The bandwidth that a flow loses in random traffic for each other flow that it may expect on its path. It keeps the
// tuning from harming such traffic.
constexpr float random_weight = 0.3F;
// So that rounding never counts as a gain.
constexpr float least_gain = 0.05F;

using Rank = std::uint32_t;  // a host's number in the shift patterns

class ShiftTuner {
public:
    ShiftTuner(const SwitchGraph& graph, const UpDown& up_down, std::span<const Destination> hosts, Lfts& tables)
        : graph_(graph),
          up_down_(up_down),
          hosts_(hosts),
          tables_(tables),
          cells_(graph.channel_count() * hosts.size()) {
        for (unsigned count = 0; count < shares_.size(); ++count) shares_[count] = 1.0F / (count + 1);
        for (Rank host = 0; host < hosts.size(); ++host) {
            if (members_[hosts[host].at.id].empty()) leaves_.push_back(hosts[host].at.id);
            members_[hosts[host].at.id].push_back(host);
        }
    }

    bool run(const std::stop_token& stop) {
        const double first = play_all();
        double best = first;
        // Moves are chosen by estimates, so a pass is undone unless the measured bandwidth has risen.
        const auto attempt = [&](void (ShiftTuner::*pass)(std::span<const Rank>)) {
            const Lfts before = tables_;
            for (const SwitchId leaf : leaves_) {
                throw_if_stopped(stop);
                (this->*pass)(members_[leaf]);
            }
            if (const double now = bandwidth(); now > best) {
                best = now;
            } else {
                tables_ = before;
                play_all();
            }
        };
        const std::size_t perfect = hosts_.size() * hosts_.size();
        for (int round = 0; round < most_rounds && best < perfect; ++round) {
            const double before = best;
            attempt(&ShiftTuner::trade_routes);
            attempt(&ShiftTuner::move_entries);
            if (best < least_gain_of_a_round * before) break;
        }
        return best > first;
    }

private:
    using Path = std::vector<ChannelId>;

    // The flows on one channel in one shift. Equal cells most likely hold the same flows.
    struct Cell {
        std::uint8_t flows = 0;
        std::uint8_t senders = 0;  // the sum of their hosts' numbers, as a checksum

        bool operator==(const Cell&) const = default;
    };

    const Path& path_from(SwitchId at, Lid lid, ChannelId first = {}) {
        path_.clear();
        for (ChannelId channel = first ? first : graph_.channel_at(at, tables_[at][lid]); channel;
             channel = graph_.channel_at(at, tables_[at][lid])) {
            path_.push_back(channel);
            at = graph_[channel].to;
        }
        return path_;
    }

    [[nodiscard]] std::size_t shift(Rank sender, Rank target) const {
        return sender >= target ? sender - target : sender + hosts_.size() - target;
    }

    // Adds flows to the counts along a path, or with a `sign` of -1 takes them off.
    void play(const Path& path, std::span<const Rank> senders, Rank target, int sign) {
        for (const ChannelId channel : path) {
            Cell* const row = &cells_[channel.value() * hosts_.size()];
            for (const Rank sender : senders) {
                Cell& cell = row[shift(sender, target)];
                cell.flows += sign;
                cell.senders += sign * sender;
            }
            loads_[channel] += sign * static_cast<int>(senders.size());
        }
    }

    void play(Rank target, int sign) {
        for (const SwitchId leaf : leaves_) play(path_from(leaf, hosts_[target].lid), members_[leaf], target, sign);
    }

    double play_all() {
        std::ranges::fill(cells_, Cell{});
        std::ranges::fill(loads_, 0);
        for (Rank host = 0; host < hosts_.size(); ++host) play(host, 1);
        return bandwidth();
    }

    // The bandwidth that flows would get on a path, less what they would take from those already there.
    [[nodiscard]] float worth(const Path& path, std::span<const Rank> senders, Rank target) const {
        float sum = 0;
        for (const Rank sender : senders) {
            const Cell* const column = &cells_[shift(sender, target)];
            std::uint8_t most = 0;
            Cell previous;
            for (const ChannelId channel : path) {
                const Cell cell = column[channel.value() * hosts_.size()];
                if (cell.flows == 0 || cell == previous) continue;
                most = std::max(most, cell.flows);
                sum -= harm_share * shares_[cell.flows];
                previous = cell;
            }
            sum += shares_[most];
        }
        return sum;
    }

    // The share of a link that each flow gets, summed over all flows of all shifts.
    double bandwidth() {
        double sum = 0;
        for (Rank target = 0; target < hosts_.size(); ++target)
            for (const SwitchId leaf : leaves_) {
                const Path& path = path_from(leaf, hosts_[target].lid);
                for (const Rank sender : members_[leaf]) {
                    std::uint8_t most = 1;
                    for (const ChannelId channel : path)
                        most = std::max(most, cells_[(channel.value() * hosts_.size()) + shift(sender, target)].flows);
                    sum += shares_[most - 1];
                }
            }
        return sum;
    }

    // For each host of a switch, the one whose routes it should take.
    std::vector<std::size_t> best_trade(std::span<const Rank> group) {
        const std::size_t size = group.size();
        std::vector<float> worths(size * size);  // by host, then by whose routes it takes
        for (const SwitchId leaf : leaves_) {
            for (std::size_t giver = 0; giver < size; ++giver) {
                const Path& path = path_from(leaf, hosts_[group[giver]].lid);
                for (std::size_t taker = 0; taker < size; ++taker)
                    worths[(taker * size) + giver] += worth(path, members_[leaf], group[taker]);
            }
        }
        std::vector<std::size_t> taken(size);
        std::iota(taken.begin(), taken.end(), 0);
        const auto value = [&](std::size_t taker, std::size_t holder) {
            return worths[(taker * size) + taken[holder]];
        };
        for (bool traded = true; std::exchange(traded, false);) {
            for (std::size_t a = 0; a < size; ++a) {
                for (std::size_t b = 0; b < a; ++b) {
                    const float gain = value(a, b) + value(b, a) - value(a, a) - value(b, b);
                    if (gain < least_gain || hosts_[group[a]].lmc != hosts_[group[b]].lmc) continue;
                    std::swap(taken[a], taken[b]);
                    traded = true;
                }
            }
        }
        return taken;
    }

    // The hosts of one switch may swap their routes freely: the load on each link stays the same, so random traffic is
    // not affected.
    void trade_routes(std::span<const Rank> group) {
        for (const Rank host : group) play(host, -1);
        const std::vector<std::size_t> taken = best_trade(group);
        for (const SwitchId at : graph_.switches()) {
            if (at == hosts_[group.front()].at.id) continue;
            const Lft before = tables_[at];
            for (std::size_t index = 0; index < group.size(); ++index)
                for (unsigned offset = 0; offset < hosts_[group[index]].lids().size(); ++offset)
                    tables_[at].set(hosts_[group[index]].lid + offset,
                                    before[hosts_[group[taken[index]]].lid + offset]);
        }
        for (const Rank host : group) play(host, 1);
    }

    // The bandwidth, below zero, that flows on a path can expect to lose in random traffic, where any route to another
    // host may be in use.
    [[nodiscard]] float random_worth(const Path& path, std::size_t senders) const {
        int others = 0;
        for (const ChannelId channel : path) others += loads_[channel] - own_loads_[channel];
        return -random_weight * senders * others / hosts_.size();
    }

    // The best next hop for these flows. Only paths with the same link rates as the present one are compared, since the
    // counts ignore rates.
    ChannelId best_choice(const Channel& present, std::span<const Rank> senders, Rank target) {
        const auto rates = [&](const Path& path) {
            return std::accumulate(path.begin(), path.end(), std::uint32_t{0},
                                   [&](std::uint32_t sum, ChannelId id) { return sum + graph_[id].megabits; });
        };
        const std::uint32_t present_rates = rates(path_from(present.from, hosts_[target].lid));
        ChannelId best = path_.front();
        float best_worth = worth(path_, senders, target) + random_worth(path_, senders.size()) + least_gain;
        for (const ChannelId choice : next_hops_.choices(present.from)) {
            float value = random_worth(path_from(present.from, hosts_[target].lid, choice), senders.size());
            if (value + senders.size() <= best_worth || rates(path_) != present_rates) continue;
            value += worth(path_, senders, target);
            if (value <= best_worth) continue;
            best = choice;
            best_worth = value;
        }
        return best;
    }

    // From the leaves toward the host, each switch chooses anew for the flows that reach it.
    void move_entries_of(Rank target) {
        const Lid lid = hosts_[target].lid;
        std::ranges::fill(own_loads_, 0);
        for (const SwitchId leaf : leaves_)
            for (const ChannelId channel : path_from(leaf, lid)) own_loads_[channel] += members_[leaf].size();
        const auto carry = [&](SwitchId from, int sign) {
            play(path_from(from, lid), passing_[from], target, sign);
            for (const ChannelId channel : path_) own_loads_[channel] += sign * static_cast<int>(passing_[from].size());
        };

        const std::span<const SwitchId> switches = next_hops_.nearest_first().subspan(1);
        for (const SwitchId at : next_hops_.nearest_first()) passing_[at] = members_[at];
        for (auto at = switches.rbegin(); at != switches.rend(); ++at) {
            if (passing_[*at].empty()) continue;
            ChannelId next = graph_.channel_at(*at, tables_[*at][lid]);
            if (next_hops_.choices(*at).size() > 1) {
                carry(*at, -1);
                next = best_choice(graph_[next], passing_[*at], target);
                tables_[*at].set(lid, graph_[next].port);
                carry(*at, 1);
            }
            std::ranges::copy(passing_[*at], std::back_inserter(passing_[graph_[next].to]));
        }
    }

    // A port with several LIDs is left alone, so that their paths stay apart.
    void move_entries(std::span<const Rank> group) {
        up_down_.find_next_hops(hosts_[group.front()].at.id, next_hops_);
        for (const Rank host : group)
            if (hosts_[host].lmc == 0) move_entries_of(host);
    }

    const SwitchGraph& graph_;
    const UpDown& up_down_;
    std::span<const Destination> hosts_;
    Lfts& tables_;
    NextHops next_hops_{graph_};
    std::vector<SwitchId> leaves_;
    PerSwitch<std::vector<Rank>> members_{graph_}, passing_{graph_};
    std::vector<Cell> cells_;  // by channel, then shift
    PerChannel<int> loads_{graph_}, own_loads_{graph_};
    std::array<float, 256> shares_{};
    Path path_;
};

}  // namespace

bool tune_for_shifts(const SwitchGraph& graph, const UpDown& up_down, std::span<const Destination> hosts, Lfts& tables,
                     const std::stop_token& stop) {
    const std::size_t cells = graph.channel_count() * hosts.size();
    return cells > 0 && std::max(cells, hosts.size() * hosts.size()) <= most_cells &&
           ShiftTuner(graph, up_down, hosts, tables).run(stop);
}

}  // namespace weft
