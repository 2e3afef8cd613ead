// A simulated fabric under a daemon that reads files which the test can change.
#pragma once

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "config/reloader.hpp"
#include "intent/tenant_records.hpp"
#include "support/cluster.hpp"
#include "support/config_files.hpp"

namespace weft::test {

// In its files, <3> is the port GUID of host 3. The daemon runs on host 0.
class Managed : public Cluster {
public:
    using Cluster::Cluster;

    void write(const char* path, const std::string& text) {
        std::map<std::string, std::string> guids;
        for (std::size_t index = 0; index < 6; ++index)
            if (const std::string mark = fmt::format("<{}>", index); text.find(mark) != std::string::npos)
                guids[mark] = to_string(fabric[host(index)].guid);
        files_[path] = absl::StrReplaceAll(text, guids);
    }

    Config loaded() { return reloader_.load()->config; }

    void bring_up() {
        const auto loaded = reloader_.load();
        ASSERT_TRUE(loaded) << text_of(loaded.error());
        if (stations.empty()) {
            start(loaded->config);
            std::ignore = reloader_.respect([this] { return read_tenants(station().storage->journal()); });
        } else {
            station().config = loaded->config;
            restart(station());
        }
        loop.run_for(3s);  // for links that it resets
        expect_calm();
    }

    // As SIGHUP. It returns before the daemon has acted.
    Reloader::Outcome begin_reload() {
        const Reloader::Outcome outcome = reloader_.reload(station().log.log());
        station().config = *reloader_.config();
        if (outcome == Reloader::Outcome::changed) station().manager().reconfigure(reloader_.config());
        return outcome;
    }

    // Returns how many SMPs it took.
    std::uint64_t reload() {
        const std::uint64_t before = fabric.statistics().smps;
        EXPECT_EQ(begin_reload(), Reloader::Outcome::changed) << station().log.text();
        expect_calm();
        return fabric.statistics().smps - before;
    }

    void expect_calm() {
        EXPECT_TRUE(settle()) << station().log.text();
        EXPECT_THAT(fabric.refusals(), testing::IsEmpty());
    }

    bool talk(std::size_t from, std::size_t to, std::uint16_t partition, Sl sl = {}) {
        return fabric.send_data({host(from), fabric.lid(host(to)), sl, Pkey{partition}}).copies(host(to)) == 1;
    }

    const Snapshot& snapshot() { return *station().status().snapshot; }
    Station& station() { return stations.front(); }
    [[nodiscard]] const Reloader& reloader() const { return reloader_; }
    std::size_t logged(std::string_view text) { return station().log.count(text); }

private:
    Files files_;
    Reloader reloader_{
        {"-s", "0"}, {}, [this](const std::string& path, std::size_t limit) { return reader_of(files_)(path, limit); }};
};

}  // namespace weft::test
