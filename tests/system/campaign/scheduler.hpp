// Starts and ends jobs at any moment, and holds the managers to their answers.
#pragma once

#include "system/campaign/scene.hpp"

namespace weft::test {

class Scheduler {
public:
    // With dice of its own, so that a seed has the same faults with jobs and without.
    Scheduler(Scene& scene, std::uint64_t seed) : scene_(scene), dice_(seed), is_on_(seed % 2 == 0) {}

    void act() {
        for (unsigned count = is_on_ ? dice_.between(0, 2) : 0; count > 0; --count) {
            Station* master = scene_.master();
            if (master == nullptr) return;
            const std::string id = std::to_string(dice_.between(1, 4));
            dice_.one_in(4) ? end(*master, id) : start(*master, id);
            scene_.cluster.loop.run_for(dice_.moment() / 64);
        }
    }

    // Whatever has happened to the manager since, it knows each job whose start it confirmed, and none whose end it
    // did.
    [[nodiscard]] std::string wrong_at_rest(const Station& master) const {
        const auto known = master.status().jobs;
        for (const auto& [id, last] : confirmed_)
            if (last.station == &master && known->contains(id) != last.runs)
                return fmt::format("the {} of job {} is forgotten", last.runs ? "start" : "end", id);
        return "";
    }

    // Afterwards no move may be left.
    std::string end_all(Station& master) {
        const auto running = master.status().jobs;
        if (running->empty()) return "";
        for (const auto& [id, job] : *running) end(master, id);
        const auto is_over = [&] { return master.storage->journal().read(store::Topic::job_routes).empty(); };
        scene_.cluster.loop.run_for(1s);
        return scene_.cluster.loop.run_until(is_over, 30s) ? "" : "moves are on record after the last job";
    }

private:
    struct Answer {
        const Station* station = nullptr;
        bool runs = false;
    };

    void start(Station& master, const std::string& id) {
        Job job;
        for (const Host& host : scene_.hosts)
            if (dice_.one_in(2)) {
                const std::string& description = scene_.topology[host.at().node].description;
                job.hosts.insert(job.hosts.begin() + dice_.between(0, job.hosts.size()),
                                 description.substr(0, description.find(' ')));
            }
        if (job.hosts.empty()) return;
        scene_.tell("start job {} at {}: {}", id, scene_.name(master), fmt::join(job.hosts, ","));
        give(master, {id, std::move(job)});
    }

    void end(Station& master, const std::string& id) {
        scene_.tell("end job {} at {}", id, scene_.name(master));
        give(master, {id});
    }

    void give(Station& master, const JobOrder& order) {
        confirmed_.erase(order.id);
        const unsigned number = ++orders_[order.id];
        const Answer answer{&master, order.start.has_value()};
        master.manager().order_job(order, [this, id = order.id, number, answer](const auto& outcome) {
            scene_.tell("the order for job {} is {}done", id, outcome ? "" : "not ");
            if (outcome && number == orders_[id]) confirmed_[id] = answer;
        });
    }

    Scene& scene_;
    Dice dice_;
    bool is_on_;
    std::map<std::string, unsigned> orders_;  // a later one may undo an earlier
    std::map<std::string, Answer> confirmed_;
};

}  // namespace weft::test
