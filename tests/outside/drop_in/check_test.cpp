// weft check, run as an operator would.
#include <gmock/gmock.h>

#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

struct Check : testing::Test {
    std::string run(Words words, int expected_status) {
        const std::string here = folder.path();
        words.insert(words.begin(), {"env", "OSM_CACHE_DIR=" + here, "WEFT_CONFIG_PATH=" + here, program("weft")});
        Process process(words, folder.path());
        EXPECT_EQ(process.wait().value_or(-1), expected_status) << process.output();
        return process.output();
    }

    ScratchFolder folder;
};

TEST_F(Check, FailsIfTheDaemonCouldNotRouteTheFabric) {
    folder.write("f.net", run({"generate", "ring 5 1"}, 0));
    folder.write("opensm.conf", "routing_engine minhop,no_fallback\n");
    EXPECT_THAT(run({"check", "f.net"}, 1), HasSubstr("credit loop"));
    folder.write("opensm.conf", "routing_engine minhop\n");
    EXPECT_THAT(run({"check", "f.net"}, 0), HasSubstr("Routed with auto"));
}

TEST_F(Check, NamesAPolicyThatIsNotReadAndRulesThatMatchNoPort) {
    folder.write("f.net", run({"generate", "ring 3 1"}, 0));
    folder.write("qos-policy.conf", "qos-ulps\ndefault : 0\nany, target-port-guid 0x77 : 1\nend-qos-ulps\n");
    EXPECT_THAT(run({"check"}, 0), HasSubstr("QoS is off"));
    EXPECT_THAT(run({"check", "f.net", "-Q"}, 0), HasSubstr("qos-policy.conf:3: this rule never applies"));
}

TEST_F(Check, FailsOnAnErrorThatAStartWouldPassOver) {
    folder.write("opensm.conf", "sm_priority many\n");
    EXPECT_THAT(run({"check"}, 1), HasSubstr("would start in spite"));
}

}  // namespace
}  // namespace weft::test
