// A cache folder that a newer release wrote, as after a downgrade.
#include <gmock/gmock.h>

#include "outside/drop_in/site.hpp"

namespace weft::test {
namespace {

TEST(NewerCacheFolder, IsRefusedUntouchedByTheDaemonItsDryRunAndTheCheck) {
    OutsideFabric fabric(site_topology());
    for (const char* name : {"weft.db", "counters.db"}) {
        const ScratchFolder cache;
        std::filesystem::copy(source_folder() / "tests/store/release-0.1", cache.path());
        std::string newer = contents_of(cache.path() / name);
        newer.at(63) = 99;  // the low byte of user_version
        cache.write(name, newer);
        const auto before = files_in(cache.path());

        const Variables variables{{"OSM_CACHE_DIR", cache.path()}, {"WEFT_CONFIG_PATH", fabric.folder().path()}};
        const auto expect_refusal = [&](const Words& command, int status) {
            const auto process = fabric.start("sm", command, variables);
            EXPECT_EQ(process->wait().value_or(-1), status) << process->output();
            EXPECT_THAT(process->output(), testing::AllOf(testing::HasSubstr("E2308"), testing::HasSubstr(name)));
            EXPECT_EQ(files_in(cache.path()), before);
        };
        expect_refusal({program("weftd"), "-f", cache.path() / "log"}, 2);
        expect_refusal({program("weftd"), "--dry-run"}, 2);
        expect_refusal({program("weft"), "check"}, 1);
    }
}

}  // namespace
}  // namespace weft::test
