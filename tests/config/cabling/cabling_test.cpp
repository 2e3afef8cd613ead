// Cabling plans, from the text of their files to what a check says of them.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/files.hpp"
#include "config/cabling/csv.hpp"
#include "config/cabling/plan_file.hpp"
#include "config/portable_policy.hpp"
#include "fabric/cabling/check.hpp"
#include "support/config_files.hpp"
#include "support/fabrics.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string header = "From,From Port,To,To Port,Rate\n";

// The rows of the plan as it is written again, or else its errors.
std::string reread(const std::string& text) {
    const auto plan = read_cabling_plan(text, "p");
    return plan ? write_cabling_plan(*plan).substr(header.size()) : text_of(plan.error());
}

TEST(PlanFile, IsReadAsPeopleSaveIt) {
    for (const char* text :
         {"From,From Port,To,To Port\nleaf,1,gpu,2",
          "\xEF\xBB\xBF"
          "FROM;from_port;to;ToPort\r\n\r\n;;;\r\nleaf;P1;gpu;2.0\r\n",
          "sep=:\nFrom:From Port:To:To Port\nleaf:1:gpu:2\n",
          "To\tTo Port\tNote\tFrom\tFrom Port\rgpu\t2\t\tleaf\tport 01\r",
          "Pod 7, from A to B\n\n#,From,\"From\nPort\",To,To Port,Note\n#1, leaf ,1,\"gpu\",2,\"a\nb\"\n,,,,,19\" "
          "rack\n",
          "From,From Port,To,To Port\n# pod 1, a, b\nleaf,1,gpu,2\nFrom,From Port,To,To Port\nGPU,2,Leaf,1\n"})
        EXPECT_EQ(reread(text), "leaf,1,gpu,2,\n") << text;
    EXPECT_EQ(reread(header + "a,1,b,mlx5_3,NDR\na,2,b,mlx4_0/2,HDR100\na,3,c,1,400 Gb/s\na,4,d,1,\"2,5\"\nd,1,a,4\n"),
              "a,1,b mlx5_3,1,4xNDR\na,2,b mlx4_0,2,100 Gb/s\na,3,c,1,400 Gb/s\na,4,d,1,2.5 Gb/s\n");
    EXPECT_EQ(reread("From,From Port,To,To Port,Link Speed,Width\na,1,b,1,NDR,2x"), "a,1,b,1,2xNDR\n");
}

TEST(PlanFile, MayBeUtf16) {
    const ScratchFolder folder;
    std::string bytes = "\xFF\xFE";
    for (const char16_t unit : std::u16string(u"From\tFrom Port\tTo\tTo Port\r\nl\u00e4uft\t1\tb\t2\r\n"))
        bytes += {static_cast<char>(unit & 0xFF), static_cast<char>(unit >> 8)};
    EXPECT_EQ(reread(value_of(read_text_file(folder.write("a", bytes), 1000))), "läuft,1,b,2,\n");
    EXPECT_EQ(read_text_file(folder.write("b", bytes + 'x'), 1000).error().code.text(), "E0002");
}

TEST(PlanFile, NamesEachBadRowByItsLine) {
    const std::string start = "\"A title\nof two lines\"\r\n" + header + "a,1,b,1,NDR\r\n\n";
    for (const auto& [row, code] : {std::pair("a,2,c", "E3116"),
                                    {"a,x,c,1", "E3117"},
                                    {"a,1/2,c,1", "E3117"},
                                    {"a,0,c,1", "E3117"},
                                    {"a,255,c,1", "E3117"},
                                    {"a,2,c,1,fast", "E3118"},
                                    {"a,2,A,2", "E3119"},
                                    {"c,1,b,1", "E3120"},
                                    {"b,1,a,1,HDR", "E3121"},
                                    {"a,2,\"c,1\na,3,d,1", "E3113"}})
        EXPECT_THAT(reread(start + row), StartsWith(fmt::format("{} p:6: ", code)));
    EXPECT_THAT(reread(header), StartsWith("E3114"));
    EXPECT_THAT(reread("From,From Port,To,To Port,To\n"), StartsWith("E3112 p:1:"));
    EXPECT_THAT(reread("x\nFrom,Port,To,To Port\n"), StartsWith("E3122 p:2: the header lacks From Port."));
    EXPECT_THAT(reread(""), StartsWith("E3122"));
}

TEST(PlanFile, IsPartOfTheConfigurationAndOfWhatAPeerGets) {
    const Config config = configured("--cabling_plan /p", {{"/p", header + "a,1,b,1\n"}});
    EXPECT_EQ(config.cabling_plan->cables.size(), 1U);
    EXPECT_EQ(value_of(with_policy(configured(""), portable_policy_of(config))).cabling_plan->cables.size(), 1U);
    const Files bad{{"/p", header + "a,1,b\n"}};
    EXPECT_THAT(messages("--cabling_plan /p", bad), StartsWith("loaded E3116 /p:2"));
    EXPECT_FALSE(reload_config(config, arguments_of("--cabling_plan /p"), {}, reader_of(bad)));
}

void cross(Topology& topology, PortRef one, PortRef other) {
    const Port first = topology[one], second = topology[other];
    topology.disconnect(one);
    topology.disconnect(other);
    if (second.peer) topology.connect(one, second.peer, second.link);
    if (first.peer) topology.connect(other, first.peer, first.link);
}

// Four leaves with hosts on ports 1 to 4 and spines on 5 and 6.
struct Cabling : testing::Test {
    PortRef at(std::string_view name, unsigned port) const { return port_named(fabric, name, port); }
    void rename(std::string_view name, std::string text) { fabric.describe(node_named(fabric, name), std::move(text)); }
    std::string exported() const { return write_cabling_plan(plan_of(fabric)); }

    void replace(std::string_view name, const std::string& description) {
        const NodeId old = node_named(fabric, name);
        const Node was = fabric[old];
        const Guid guid{0x5000'0000 + (0x100 * fabric.nodes().size())};
        const NodeId spare = fabric.add_node({was.type, guid, guid, description}, was.external_ports().size());
        for (const PortNum port : was.external_ports()) {
            if (!was.is_switch()) fabric.add_end_port({spare, port}, Guid{guid.value() + port.value()});
            cross(fabric, {old, port}, {spare, port});
        }
    }

    // Each difference, with its moves. The notes go to `notes`.
    std::vector<std::string> said(const std::string& plan, const OwnDescriptions& own = {}) {
        const auto read = read_cabling_plan(plan, "p");
        if (!read) return {text_of(read.error())};
        const CablingReport report = check_cabling(*read, fabric, own);
        if (!report.errors.empty()) return {text_of(report.errors)};
        notes.clear();
        for (const CablingNote& note : report.notes) notes.emplace_back(name_of(note.kind));
        std::vector<std::string> all;
        all.reserve(report.differences.size());
        for (const CablingDifference& each : report.differences)
            all.push_back(each.moves.empty() ? each.text : each.remedy);
        return all;
    }

    Topology fabric = generated("fattree2 4 4 2");
    const std::string sheet = exported(), dump = write_fabric(fabric);
    std::vector<std::string> notes;
};

TEST_F(Cabling, TellsTheFewestMoves) {
    cross(fabric, at("leaf0001", 2), at("leaf0001", 5));
    cross(fabric, at("leaf0002", 1), at("leaf0002", 2));
    cross(fabric, at("leaf0002", 2), at("leaf0002", 3));
    fabric.disconnect(at("leaf0003", 1));
    cross(fabric, at("leaf0003", 1), at("leaf0003", 6));
    for (const std::string& plan : {sheet, dump})
        EXPECT_THAT(
            said(plan),
            testing::UnorderedElementsAre(
                "The cable from leaf0003 port 1 to node00012 port 1 is missing: node00012 is not on the fabric.",
                "Swap the cables in ports 2 and 5 of leaf0001.", "Move the cable in leaf0003 port 1 to port 6.",
                testing::MatchesRegex("Unplug the cable in leaf0002 port .(; then move [^;]*){2}; then plug the first "
                                      "into leaf0002 port ..")));
}

TEST_F(Cabling, FoldsAWholeSwitchIntoOneLine) {
    fabric.set_present(switch_named(fabric, "leaf0002"), false);
    for (const std::string& plan : {sheet, dump})
        EXPECT_THAT(said(plan),
                    ElementsAre("leaf0002 is missing, with 6 cables and 4 nodes behind it (hosts node[00008-00011])."));
    const std::string smaller = exported();
    fabric = parsed(dump);
    EXPECT_THAT(said(smaller), ElementsAre("leaf0002 is unexpected, with 6 cables."));
}

TEST_F(Cabling, FindsWhatIsSlowButNotWhatIsFast) {
    fabric.connect(at("leaf0000", 1), at("node00000", 1), {{Width::x1, Speed::sdr}});
    fabric.connect(at("leaf0000", 2), at("node00001", 1), {{Width::x12, Speed::xdr}});
    EXPECT_THAT(said(sheet), ElementsAre(HasSubstr("node00000 port 1 runs at 1xSDR, not 4x")));
}

TEST_F(Cabling, OutlivesReplacedAndRenamedDevices) {
    replace("leaf0001", "Quantum Mellanox Technologies");
    replace("spine0000", "spine0000");
    replace("node00004", "localhost HCA-1");
    replace("node00005", "node00005");
    rename("node00009", "login1");
    cross(fabric, at("Quantum Mellanox Technologies", 3), at("Quantum Mellanox Technologies", 4));
    EXPECT_THAT(said(dump), ElementsAre(StartsWith("Swap the cables in ports 3 and 4 of Quantum")));
    EXPECT_THAT(notes, ElementsAre("replaced", "replaced", "replaced", "replaced", "renamed"));
    // Without GUIDs, nothing shows that login1 is node00009.
    EXPECT_THAT(said(sheet), ElementsAre(HasSubstr("node00009 is not on"), StartsWith("Swap"),
                                         HasSubstr("login1 port 1 is unexpected")));
}

TEST_F(Cabling, FindsUnmanagedSwitchesByTheirHosts) {
    for (const SwitchId id : fabric.switches()) fabric.describe(fabric[id].node, "Quantum Mellanox Technologies");
    EXPECT_THAT(said(sheet), IsEmpty());
    EXPECT_EQ(notes.size(), 6U);
}

TEST_F(Cabling, TakesEveryKindOfName) {
    const Guid guid = fabric[node_named(fabric, "node00001")].guid;
    rename("leaf0000", "MF0;leaf0000:MQM9700/U1");
    rename("node00000", "node00000 HCA-1");
    rename("node00002", "mapped");
    const OwnDescriptions own{{node_named(fabric, "mapped"), "node00002"}};
    const std::string plan = sheet + fmt::format("{},1,leaf0000,2\nnode00000 HCA-1,1,leaf0000,1\n", guid);
    EXPECT_THAT(said(absl::StrReplaceAll(plan, {{"node00002", "mapped"}}), own), IsEmpty());
    EXPECT_THAT(said(plan, own), IsEmpty());
    EXPECT_THAT(notes, IsEmpty());
    EXPECT_THAT(said(sheet + fmt::format("{},1,leaf0000,9\n", guid), own), ElementsAre(StartsWith("E3111 p:26:")));
    EXPECT_THAT(said(sheet + "leaf0001,9,leaf0002,9\n", own), ElementsAre(HasSubstr("leaf0001 has no port 9")));
    rename("spine0001", "spine0000");
    EXPECT_THAT(said(sheet), ElementsAre(StartsWith("E3110 p:6: this name is ambiguous")));
}

TEST_F(Cabling, NumbersTheRailsOfAHost) {
    const std::string plan =
        absl::StrReplaceAll(sheet, {{"node00000,1", "gpu,1"}, {"node00004,1", "gpu,2"}, {"node00008,1", "gpu,3"}});
    rename("node00000", "gpu mlx5_0");
    rename("node00004", "gpu mlx5_3");
    rename("node00008", "gpu mlx5_10");
    EXPECT_THAT(said(plan), IsEmpty());
    cross(fabric, at("leaf0001", 1), at("leaf0002", 1));
    EXPECT_THAT(said(plan), ElementsAre(testing::MatchesRegex("Swap the cables in gpu mlx5_.* and gpu mlx5_.*")));
    cross(fabric, at("leaf0001", 1), at("leaf0002", 1));
    fabric.disconnect(at("leaf0000", 1));
    EXPECT_THAT(said(plan), ElementsAre("The cable from leaf0000 port 1 to gpu port 1 is missing."));
}

TEST_F(Cabling, AgreesWithItsOwnExportWhateverTheNames) {
    std::size_t next = 0;
    for (const char* text : {"=cmd|' /C calc'!A0", "+1", "-1;@SUM(1), \"=2", "a\"b,c;d", "two\nlines\t\r", "twin",
                             "twin", "TWIN", "", "12", "'=quoted", "# note", "leaf0000:1", "leaf0001 HCA-1",
                             "\xff\x1b[2J", "gpu", "gpu HCA-2", "From", "x (0x1234567890)"})
        fabric.describe(NodeId{next++}, text);
    const std::string text = exported();
    EXPECT_THAT(said(text), IsEmpty());
    EXPECT_THAT(notes, IsEmpty());
    for (const char separator : {',', ';', '\t'})
        read_csv(text, separator, [](const CsvRow& row) {
            for (const std::string& cell : row.cells) EXPECT_NE(trimmed(cell).find_first_of("=+-@"), 0U) << cell;
            return true;
        });
}

using CableSet = std::set<std::pair<PortRef, PortRef>>;

CableSet cables_only_in(const Topology& one, const Topology& other) {
    CableSet cables;
    for (const NodeId node : one.nodes())
        for (const PortNum port : one[node].external_ports())
            if (const PortRef at{node, port}, peer = one[at].peer; peer && peer != other[at].peer)
                cables.emplace(std::min(at, peer), std::max(at, peer));
    return cables;
}

PortRef port_of(const NamedPort& named) { return {named.node, named.port}; }

void add_to(CableSet& set, const std::vector<NamedCable>& cables) {
    for (const NamedCable& cable : cables) {
        const PortRef from = port_of(cable.from), to = port_of(cable.to);
        EXPECT_TRUE(set.emplace(std::min(from, to), std::max(from, to)).second) << "a cable is named twice";
    }
}

void make_moves(Topology& topology, const std::vector<PlugMove>& moves) {
    std::map<PortRef, PortRef> targets;
    for (const PlugMove& move : moves) targets[port_of(move.from)] = port_of(move.to);
    const Topology before = topology;
    for (const auto& [from, to] : targets) topology.disconnect(from);
    for (const auto& [from, to] : targets) {
        const PortRef far = targets.contains(before[from].peer) ? targets.at(before[from].peer) : before[from].peer;
        EXPECT_TRUE(!topology[to].peer || topology[to].peer == far) << "a plug is sent to a port in use";
        topology.connect(to, far, before[from].link);
    }
}

TEST(Miswiring, IsNamedExactlyAndMendedByItsMoves) {
    constexpr std::array recipes{"fattree2 4 4 2", "fattree3 4", "torus 3x3 2", "random 8 4 2"};
    for (unsigned seed = 0; seed < 300; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        Topology planned = generated(fmt::format("{} --seed {}", recipes.at(seed % recipes.size()), seed));
        std::vector<PortRef> ports;
        for (const SwitchId id : planned.switches())
            for (const PortNum port : planned.node_of(id).external_ports()) ports.push_back({planned[id].node, port});
        const auto any_port = [&] { return ports[random() % ports.size()]; };
        for (int freed = 0; freed < 3; ++freed) planned.disconnect(any_port());

        Topology fabric = planned;
        std::size_t plugs_moved = 0;
        const bool only_moves = seed % 3 != 0;
        for (unsigned faults = 1 + (random() % 6); faults > 0; --faults) {
            const PortRef one = any_port(), other = any_port();
            if (one == other || fabric[one].peer == other) continue;
            if (!only_moves && !fabric[one].peer && !fabric[other].peer) {
                fabric.connect(one, other);
            } else if (!only_moves && random() % 3 == 0) {
                fabric.disconnect(one);
            } else {
                plugs_moved += static_cast<std::size_t>(static_cast<bool>(fabric[one].peer)) +
                               static_cast<bool>(fabric[other].peer);
                cross(fabric, one, other);
            }
        }

        const std::string text = seed % 8 < 4 ? write_fabric(planned) : write_cabling_plan(plan_of(planned));
        const CablingReport report = check_cabling(*read_cabling_plan(text, "p"), fabric);
        CableSet lacking, wrong;
        std::size_t moves = 0;
        for (const CablingDifference& each : report.differences) {
            if (each.kind == CablingDifference::Kind::slow) continue;
            add_to(lacking, each.planned);
            add_to(wrong, each.found);
            moves += each.moves.size();
        }
        ASSERT_EQ(lacking, cables_only_in(planned, fabric));
        ASSERT_EQ(wrong, cables_only_in(fabric, planned));
        if (only_moves) {
            EXPECT_LE(moves, plugs_moved);
        }

        for (const CablingDifference& each : report.differences)
            if (each.kind == CablingDifference::Kind::unexpected)
                for (const NamedCable& cable : each.found) fabric.disconnect(port_of(cable.from));
        for (const CablingDifference& each : report.differences) make_moves(fabric, each.moves);
        for (const CablingDifference& each : report.differences)
            if (each.kind == CablingDifference::Kind::missing)
                for (const NamedCable& cable : each.planned) fabric.connect(port_of(cable.from), port_of(cable.to));
        ASSERT_THAT(cables_only_in(planned, fabric), IsEmpty());
        ASSERT_THAT(cables_only_in(fabric, planned), IsEmpty());
    }
}

}  // namespace
}  // namespace weft::test
