// Virtual ports, as saquery, a client of UFM's API and an operator find them.
#include <gmock/gmock.h>

#include "support/outside.hpp"

namespace weft::test {
namespace {

class WithVirtualPorts : public testing::Test {
protected:
    void start(std::string_view partitions) {
        weftd = fabric.start_weftd("node00000", {"-F", fabric.folder().write("options", "virt_enabled 2\n"), "-P",
                                                 fabric.folder().write("partitions", partitions)});
        ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
        ASSERT_TRUE(eventually([this] { return std::filesystem::exists(socket()); }));
    }
    void TearDown() override { EXPECT_THAT(fabric.refusals(), testing::IsEmpty()); }

    void set_virtual_port(std::string_view host, std::string_view rest) {
        fabric.console(fmt::format("VPort {}[1] {}", fabric.quoted(host), rest));
    }
    std::string paths(std::string_view from, std::string_view to) {
        return fabric.run("node00000", {"saquery", "--sgid-to-dgid", fmt::format("fe80::{}-fe80::{}", from, to)})
            .output;
    }
    bool has_path(std::string_view from, std::string_view to) {
        return occurrences(paths(from, to), "PathRecord dump") > 0;
    }

    [[nodiscard]] std::string socket() const { return weftd->folder() / "weft.sock"; }
    std::string output_of(const Words& command) {
        Process process(command, fabric.folder().path() / "command", {{"WEFT_SOCKET", socket()}, {"WEFT_URL", ""}});
        EXPECT_EQ(process.wait(), 0) << process.output();
        return process.output();
    }
    void enrol(std::string_view guid, std::string_view key) {
        output_of({"curl", "-sSf", "--noproxy", "*", "--unix-socket", socket(), "-H", "Content-Type: application/json",
                   "-d", fmt::format(R"({{"pkey": "{}", "guids": ["{}"], "membership": "full"}})", key, guid),
                   "http://localhost/ufmRest/resources/pkeys"});
    }

    OutsideFabric fabric{generated("fattree2 2 2 1")};
    std::unique_ptr<Process> weftd;
};

TEST_F(WithVirtualPorts, SaqueryFindsAPathToANewOneAndNoneOnceItIsOff) {
    start("Default=0x7fff : ALL=full;\n");
    EXPECT_FALSE(has_path("a1", "a2"));
    set_virtual_port("node00001", "1 0xa1");
    set_virtual_port("node00002", "7 0xa2 lid");
    ASSERT_TRUE(eventually([&] { return has_path("a1", "a2"); })) << weftd->output();
    EXPECT_THAT(paths("a1", "a2"), testing::ContainsRegex("hop_flow_raw\\.+0x2\n"));

    const std::string row = "node00002:1 +7 +active +0x00000000000000a2 +[0-9]+ +own +0xffff +node00002.* VF 7";
    EXPECT_THAT(output_of({program("weft"), "vports"}), testing::ContainsRegex(row));
    EXPECT_THAT(output_of({program("weft"), "node", "node00002"}), testing::ContainsRegex(row));
    EXPECT_THAT(output_of({program("weft"), "host", "node00002", "--rails"}), testing::ContainsRegex(row));
    EXPECT_THAT(output_of({program("weft"), "path", "0x00000000000000a1", "0x00000000000000a2"}),
                testing::ContainsRegex("To +virtual port 7 of node00002"));

    set_virtual_port("node00002", "7 off");
    EXPECT_TRUE(eventually([&] { return !has_path("a1", "a2"); }));
    EXPECT_THAT(output_of({program("weft"), "status"}),
                testing::AllOf(testing::HasSubstr("all well"), testing::HasSubstr(", 1 virtual port\n")));
}

TEST_F(WithVirtualPorts, OneThatUfmsApiEnrolsBeforeItExistsGetsItsKeyAndNoPathIntoAnotherTenant) {
    start("Default=0x7fff : ALL=limited, SELF=full;\n");
    enrol("00000000000000a1", "0x10");
    enrol("00000000000000a2", "0x10");
    enrol("00000000000000b1", "0x20");
    enrol("00000000000000b2", "0x20");
    set_virtual_port("node00001", "1 0xa1");
    set_virtual_port("node00001", "2 0xb1");
    set_virtual_port("node00002", "1 0xa2");
    set_virtual_port("node00002", "2 0xb2");
    ASSERT_TRUE(eventually([&] { return has_path("a1", "a2") && has_path("b1", "b2"); })) << weftd->output();

    EXPECT_THAT(paths("a1", "a2"), testing::ContainsRegex("pkey\\.+0x8010"));
    EXPECT_THAT(fabric.console("Dump " + fabric.quoted("node00001")),
                testing::ContainsRegex("vport 1 0x0+a1 Active .* pkeys 0x7fff,0x8010[,0x]*\n"));
    EXPECT_FALSE(has_path("a1", "b1"));
    EXPECT_FALSE(has_path("a1", "b2"));
}

}  // namespace
}  // namespace weft::test
