#include "config/qos/policy.hpp"

#include <gmock/gmock.h>

#include "support/config_files.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string said_of_policy(std::string text) { return messages("-Q", {{qos_path, std::move(text)}}); }

class Policy {
public:
    explicit Policy(std::string text)
        : config_(configured("-Q", {{qos_path, std::move(text)}, {partitions_path, "blue=0x21 : ALL;"}})) {}

    [[nodiscard]] const QosLevel& level(const PathQuery& query) const {
        return config_.qos_policy->level_of(config_.qos_policy->rule_for(query));
    }
    [[nodiscard]] int sl(const PathQuery& query) const { return level(query).sl.value(); }

private:
    Config config_;
};

PathEnd port(std::uint64_t guid) { return {.identity = {Guid{guid}}}; }

TEST(QosPolicy, SimpleRulesMatchByProtocol) {
    const Policy policy(
        "qos-ulps\r\n default : 9\r\n SDP, port-num 10-20,30 : 1\r\n sdp:2\r\n rds : 3\r\n iser , port-num 900 : 4\r\n"
        " iser : 5\r\n ipoib, pkey 0x8021 : 6\r\n ipoib : 7\r\n any, service-id 0x6234 : 8\r\n"
        " srp, target-port-guid 0x50 : 10\r\n any, source-port-guid 0x60 : 11\r\n"
        " any, source-target-port-guid 0x70-0x7f : 12\r\nend-qos-ulps");
    for (const auto& [service, sl] : {std::pair{0x1'0014, 1},
                                      {0x1'001E, 1},
                                      {0x1'0015, 2},
                                      {0x106'48CA, 3},
                                      {0x106'0384, 4},
                                      {0x106'0CBC, 5},
                                      {0x6234, 8},
                                      {0x106'0001, 9}})
        EXPECT_EQ(policy.sl({.service_id = service}), sl) << service;
    EXPECT_EQ(policy.sl({.pkey = Pkey{0x21}}), 6);
    EXPECT_EQ(policy.sl({.pkey = default_pkey}), 7);
    for (const auto& [from, to, sl] :
         {std::tuple{1, 0x50, 10}, {0x50, 1, 9}, {0x60, 1, 11}, {1, 0x60, 9}, {0x71, 0x7F, 12}, {1, 0x7F, 9}})
        EXPECT_EQ(policy.sl({port(from), port(to)}), sl) << from << ' ' << to;
}

TEST(QosPolicy, FullRulesComeFirstAndNeedAllTheirCriteria) {
    const Policy policy(R"(qos-ulps
            any, service-id 5 : 3
        end-qos-ulps
        qos-match-rules
            qos-match-rule
                source: Some ports
                service-id: 5
                qos-class: 7-9, 11
                qos-level-name: fast
            end-qos-match-rule
            qos-match-rule
                source: Some ports
                destination: "some ports"
                service-id: 6
                qos-level-name: fast
            end-qos-match-rule
        end-qos-match-rules
        port-groups
            port-group
                name: Some ports
                use: one of each kind: five in all
                port-guid: 0x10-0x20, 0x18
                port-name: node 1 HCA-1/P2
                partition: blue
                node-type: router, SELF
            end-port-group
        end-port-groups
        qos-levels
            qos-level
                name: DEFAULT
                sl: 1
            end-qos-level
            qos-level
                name: Fast
                sl: 2
                mtu-limit: 1024
                rate-limit: 6
                packet-life: 8
                pkey: 0x8021-0x8022
            end-qos-level
        end-qos-levels)");
    const std::array blue{Pkey{0x8021}};
    for (const PathEnd& source :
         {port(0x1F), PathEnd{.description = "node 1 HCA-1", .port = PortNum{2}}, PathEnd{.pkeys = blue},
          PathEnd{{.type = NodeType::router}}, PathEnd{{.is_manager = true}}})
        EXPECT_EQ(policy.sl({.source = source, .service_id = 5, .qos_class = 11}), 2);
    EXPECT_EQ(
        policy.sl({.source = {.description = "node 1 HCA-1", .port = PortNum{1}}, .service_id = 5, .qos_class = 11}),
        3);
    EXPECT_EQ(policy.sl({.source = port(0x10), .service_id = 5}), 3);
    EXPECT_EQ(policy.sl({.source = port(0x10), .qos_class = 8}), 1);

    EXPECT_EQ(policy.sl({port(0x10), port(0x11), 6}), 2);
    EXPECT_EQ(policy.sl({port(0x10), port(0x21), 6}), 1);

    const QosLevel& fast = policy.level({.source = port(0x10), .service_id = 5, .qos_class = 7});
    EXPECT_EQ(std::tuple(fast.mtu_limit, fast.rate_code, fast.packet_life), std::tuple(Mtu::bytes1024, 6, 8));
    EXPECT_THAT(fast.pkeys, testing::ElementsAre(Pkey{0x21}, Pkey{0x22}));
}

TEST(QosPolicy, AllMistakesComeInOnePassWithTheirPlaces) {
    EXPECT_THAT(
        said_of_policy(
            "qos-levels\n qos-level\n  name: Bulk\n  sl: 16\n  mtu-limt: 4\nend-qos-levels\n"
            "qos-match-rules\n qos-match-rule\n  source: nobody\n  pkey:\n  qos-level-name: Bulc\n end-qos-match-rule\n"
            "end-qos-match-rules\nqos-ulps\n ipiob : 1\n srp : 2\n rds 3\nend-qos-ulp"),
        AllOf(HasSubstr("does without this file"), HasSubstr("conf:2:2: this qos-level has no end"),
              HasSubstr("conf:4:7"), HasSubstr("Did you mean 'mtu-limit'?"), HasSubstr("'nobody' is not a port group"),
              HasSubstr("conf:10:8"), HasSubstr("Did you mean 'Bulk'?"), HasSubstr("Did you mean 'ipoib'?"),
              HasSubstr("target-port-guid"), HasSubstr("conf:17:2: this line has no colon"),
              HasSubstr("Did you mean 'end-qos-ulps'?"), HasSubstr("no default level")));
    EXPECT_THAT(said_of_policy(""), HasSubstr("E5205"));
}

TEST(QosPolicy, SaysWhatHasNoEffect) {
    EXPECT_THAT(
        said_of_policy("qos-setup\nvlarb-tables\nvlarb-scope\nvlarb-high: 0:255\nend-vlarb-scope\nend-vlarb-tables\n"
                       "end-qos-setup\nqos-ulps\ndefault: 0\nend-qos-ulps"),
        AllOf(StartsWith("loaded"), HasSubstr("qos-setup has no effect")));
    EXPECT_THAT(messages("-Y rules", {{"rules", "nonsense"}}),
                AllOf(StartsWith("loaded"), HasSubstr("qos_policy_file (needs -Q)")));
}

}  // namespace
}  // namespace weft::test
