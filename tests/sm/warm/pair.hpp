// A master whose picture of the fabric reaches its successor, and a host that asks the SA.
#pragma once

#include <gmock/gmock.h>

#include "support/administered.hpp"
#include "support/config_files.hpp"
#include "support/orders.hpp"

namespace weft::test {

inline std::vector<store::Record> picture_of(const Station& station) {
    std::vector<store::Record> records = station.storage->journal().read(store::Topic::fabric);
    std::ranges::sort(records, {}, &store::Record::key);
    return records;
}

// As replication does.
inline void pass_picture(const Station& from, const Station& to) {
    const store::Journal& source = from.storage->journal();
    store::Journal& copy = to.storage->journal();
    const std::array since{std::pair(store::Topic::fabric, copy.taken_from(source.run(), store::Topic::fabric))};
    for (store::Update& update : source.updates_after(since)) copy.take(source.run(), std::move(update));
}

inline constexpr const char* head_start_line = "The SA answers, and";

struct Pair {
    // Slow devices leave time for queries while the fabric is being checked.
    explicit Pair(std::string_view recipe = "fattree3 4", Config config = {})
        : cluster(recipe, {.device_latency = 200us, .watchdog = true}),
          master(cluster.start(ranked(std::move(config), 9))) {
        rest();
    }

    static Config ranked(Config config, std::uint8_t priority) {
        config.priority = priority;
        return config;
    }

    void rest() {
        cluster.loop.run_for(3s);
        EXPECT_TRUE(cluster.settle());
    }

    Station& add_standby(std::size_t host, std::uint8_t priority = 0) {
        Station& standby = cluster.start(ranked(master.config, priority), cluster.host(host));
        rest();
        pass_picture(master, standby);
        return standby;
    }

    // Runs until the hosts have been told, or else the subnet is up. Returns whether the former came first.
    bool starts_warm(const Station& station) {
        const std::size_t before = station.log.count(head_start_line);
        const auto is_told = [&] { return station.log.count(head_start_line) > before; };
        EXPECT_TRUE(cluster.loop.run_until([&] { return is_told() || station.status().subnet_is_up; }, 1min))
            << station.log.text();
        return is_told();
    }

    bool restarts_warm() {
        cluster.restart(master);
        return starts_warm(master);
    }

    [[nodiscard]] Gid gid(std::size_t host) const {
        return {default_subnet_prefix, cluster.fabric[cluster.host(host)].guid};
    }

    // The host asks whichever manager its port names, once.
    template <class Record>
    SaAnswer<Record> ask(std::size_t host, wire::Method method, const Record& record, wire::ComponentMask mask) {
        SaAnswer<Record> answer;
        bool is_over = false;
        const auto agent = cluster.fabric.register_agent(cluster.host(host), {wire::MadClass::administration, 2, true},
                                                         [&](const Incoming& incoming) {
                                                             if (!incoming.timed_out)
                                                                 answer = SaAnswer<Record>::of(incoming.bytes);
                                                             is_over = true;
                                                         });
        const sim::DevicePort& port = cluster.fabric[cluster.host(host)];
        const Address manager{.lid = port.info.sm_lid,
                              .queue_pair = 1,
                              .sl = port.info.sm_sl,
                              .pkey_index = port.pkey_index(default_pkey).value_or(0)};
        EXPECT_EQ(agent->send(manager, sa_request(method, record, mask, ++transaction), {10ms}), std::errc{});
        cluster.loop.run_until([&] { return is_over; }, 1s);
        return answer;
    }

    SaAnswer<wire::PathRecord> path(std::size_t from, std::size_t to, Pkey pkey = default_pkey) {
        const wire::PathRecord asked{
            .destination_gid = gid(to), .source_gid = gid(from), .path_count = 1, .pkey = pkey};
        return ask(from, wire::Method::get, asked, linux_mask::ipoib_path);
    }

    Cluster cluster;
    Station& master;
    std::uint64_t transaction = 0;
};

}  // namespace weft::test
