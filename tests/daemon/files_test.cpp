// The daemon as weftd makes it: with a cache folder, files to reload, and dumps.
#include <gmock/gmock.h>

#include "config/reloader.hpp"
#include "daemon/files/cache_folder.hpp"
#include "daemon/files/port_folder.hpp"
#include "support/cluster.hpp"
#include "support/config_files.hpp"
#include "support/scratch_folder.hpp"

namespace weft {
namespace {

TEST(DaemonWithFiles, StoresItsEventsReloadsAndLeavesItsDumps) {
    const test::ScratchFolder folder;
    test::Files files{{test::options_path, "sm_priority 1\n"}};
    const Environment environment{{"OSM_CACHE_DIR", folder.path()}, {"OSM_TMP_DIR", folder.path()}};
    Reloader reloader({}, environment,
                      [&](const std::string& path, std::size_t limit) { return test::reader_of(files)(path, limit); });
    ASSERT_TRUE(reloader.load());
    test::Cluster cluster("fattree2 2 1 1");
    const auto ignore_line = [](Severity, std::string_view) {};
    {
        const auto port = cluster.fabric.open_port(cluster.host(0));
        CacheFolder cache(*reloader.config(), cluster.loop, ignore_line);
        Daemon daemon(Loops::all_on(cluster.loop), *port, cache, reloader, [](bool) {});
        ASSERT_TRUE(daemon.start());
        ASSERT_TRUE(cluster.loop.run_until([&] { return daemon.manager().status().subnet_is_up; }, 1min));

        files[test::options_path] = "sm_priority 9\n";
        EXPECT_TRUE(daemon.api_sources(cache.events()).reload());
        cluster.loop.run_for(1s);
        EXPECT_EQ(daemon.manager().status().config->priority, 9);
    }
    EXPECT_TRUE(std::filesystem::exists(folder.path() / "opensm-subnet.lst"));
    CacheFolder reopened(*reloader.config(), cluster.loop, ignore_line);
    EXPECT_TRUE(std::ranges::any_of(reopened.events().since(0, Severity::info, 100),
                                    [](const auto& entry) { return entry.event.text.starts_with("SUBNET UP"); }));
}

TEST(PortFolders, APortThatHasTwoIsFoundWhereItsManagerRuns) {
    const test::ScratchFolder cache;
    test::RecordedLog log;
    const Guid port{0x1234};
    const std::filesystem::path own = cache.path() / to_string(port);
    const auto take = [&](const std::filesystem::path& folder) { return PortFolder(folder, {}, port, {}, log.log()); };
    take(cache.path());
    {
        const PortFolder running = take(own);
        EXPECT_EQ(existing_port_folder(cache.path(), port), own);
    }
    EXPECT_EQ(existing_port_folder(cache.path(), port), cache.path());
}

}  // namespace
}  // namespace weft
