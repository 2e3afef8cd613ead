// A small fat tree that an operator works on through the API. Each leaf has hosts on ports 1 and 2, and spines on ports
// 3 and 4. The manager is on node00000.
#pragma once

#include "api/served.hpp"

namespace weft::test {

class Serviced : public testing::Test, public Served {
protected:
    Serviced() : Served("fattree2 4 2 2") {}

    void SetUp() override {
        write(options_path, "perfmgr TRUE");
        bring_up();
    }
    void TearDown() override { EXPECT_THAT(fabric.refusals(), testing::IsEmpty()); }

    Reply give(const std::string& order, const std::string& target, Parameters more = {}) {
        more.emplace("target", target);
        return post("/v1/" + order, more);
    }
    // "200", or the whole refusal.
    std::string outcome(const std::string& order, const std::string& target, const Parameters& more = {}) {
        const Reply reply = give(order, target, more);
        return reply.status == 200 ? "200" : reply.verdict() + " " + reply.text;
    }
    Json planned(const char* kind) { return get("/v1/maintenance")[kind]; }
    bool is_off(PortRef at) { return fabric[at].info.physical_state == wire::PhysicalState::disabled; }
    bool is_active(PortRef at) { return fabric[at].info.state == wire::PortState::active; }
    bool carries_routes(PortRef at) {
        for (std::size_t index = 0; index < 8; ++index)
            for (const PortRef end : {at, fabric[at].cable})
                if (fabric[end.node].route(fabric.lid(host(index))) == end.port) return true;
        return false;
    }
    void rest() {
        loop.run_for(3s);
        EXPECT_TRUE(settle());
    }
    void swap_node(NodeId old, Guid guid) {
        fabric.set_power(old, false);
        rest();
        fabric.set_guid(old, guid);
        fabric.set_power(old, true);
        rest();
    }

    const Parameters yes{{"confirm", "true"}};
    const PortRef trunk = port("leaf0001", 3), edge = port("leaf0001", 1);
};

}  // namespace weft::test
