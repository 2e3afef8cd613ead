// Virtual machines under a whole daemon: in tenants, before the SA, and in the API.
#include "support/administered.hpp"
#include "system/tenants/cloud.hpp"

namespace weft::test {
namespace {

class Guests : public Cloud {
protected:
    struct Guest {
        std::size_t host;
        std::uint16_t index;
        sim::VirtualFunction function;

        [[nodiscard]] Gid gid() const { return {default_subnet_prefix, function.guid}; }
        [[nodiscard]] std::string name() const { return to_string(function.guid); }
    };
    const Guest web{2, 1, {Guid{0xA1}, false, "web\x1b[2J"}}, database{5, 1, {Guid{0xA2}, true, "database"}},
        rival{2, 2, {Guid{0xB1}, false, "rival"}};

    Guests() { write(options_path, "virt_enabled 2"); }

    void boot(const Guest& guest) {
        fabric.add_virtual_port(host(guest.host), guest.index, guest.function);
        loop.run_for(1s);
        expect_calm();
    }
    Reply enrol(const Guest& guest, const std::string& key) {
        return send(
            "POST", "/ufmRest/resources/pkeys",
            fmt::format("{{'pkey':'{}', 'guids':['{}'], 'membership':'full', 'ip_over_ib':true}}", key, guest.name()));
    }
    void start_guests() {
        start_with(closed_file);
        for (const Guest* guest : {&web, &database, &rival}) {
            ASSERT_EQ(enrol(*guest, guest == &rival ? "0x20" : "0x10").status, 200);
            boot(*guest);
        }
    }
    const sim::VirtualDevicePort& device_of(const Guest& guest) {
        return fabric[host(guest.host)].virtualization.ports.at(guest.index);
    }

    // As Linux does on a virtual function.
    template <class Record>
    SaAnswer<Record> ask_sa(const Guest& guest, wire::Method method, const Record& record, wire::ComponentMask mask) {
        std::optional<SaAnswer<Record>> answer;
        const auto agent = fabric.register_agent(
            host(guest.host), {wire::MadClass::administration, 2, true, {}, guest.index},
            [&](const Incoming& in) { answer = in.timed_out ? SaAnswer<Record>{} : SaAnswer<Record>::of(in.bytes); });
        const Address to{.lid = fabric[host(guest.host)].info.sm_lid,
                         .queue_pair = 1,
                         .global = GlobalRoute{.gid = {default_subnet_prefix, wire::well_known_sa_guid}}};
        EXPECT_EQ(agent->send(to, sa_request(method, record, mask, 1), {100ms, 9}), std::errc{});
        EXPECT_TRUE(loop.run_until([&] { return answer.has_value(); }, 5s));
        return answer.value();
    }
    // Whether the SA gives a path, on which a packet arrives.
    bool reaches(const Guest& from, const Guest& to) {
        const wire::PathRecord wanted{.destination_gid = to.gid(), .source_gid = from.gid()};
        const auto path = ask_sa(from, wire::Method::get, wanted, 0xC);
        EXPECT_TRUE(path.status) << "no answer";
        if (!path.ok()) return false;
        const sim::DataPacket packet{host(from.host), path->destination_lid, path->sl, path->pkey,
                                     from.index,      to.function.guid};
        return fabric.send_data(packet).copies(host(to.host)) == 1;
    }
    Lid join_broadcast_group(const Guest& guest) {
        const wire::McMemberRecord wanted{
            .mgid = broadcast_gid(Pkey{0x10}), .port_gid = guest.gid(), .pkey = Pkey{0x8010}, .join_state = 1};
        const Lid mlid = ask_sa(guest, wire::Method::set, wanted, linux_mask::broadcast_join)->mlid;
        expect_calm();
        return mlid;
    }
    bool hears(const Guest& listener, const Guest& sender, Lid mlid) {
        return fabric.send_data({host(sender.host), mlid, Sl{}, Pkey{0x10}, sender.index})
                   .copies(host(listener.host)) == 1;
    }
};

TEST_F(Guests, ThoseEnrolledBeforeTheyExistReachOnlyTheirTenant) {
    start_guests();
    EXPECT_TRUE(reaches(web, database));
    EXPECT_TRUE(reaches(database, web));
    EXPECT_FALSE(reaches(rival, database));
    EXPECT_FALSE(reaches(rival, web));
    EXPECT_EQ(table(2), "7fff");
    EXPECT_EQ(get("/v1/partitions", {{"partition", "0x10"}})["partitions"][0]["members"][0]["virtual_port"], 1);

    fabric.remove_virtual_port(host(5), 1);
    loop.run_for(1s);
    EXPECT_FALSE(reaches(web, database));
    EXPECT_EQ(get("/v1/status")["health"]["verdict"], "well");
    EXPECT_EQ(get("/v1/hosts/node00005")["well"], true);
    EXPECT_THAT(station().log.text(), testing::Not(testing::ContainsRegex("[WE][0-9]{4}")));
}

TEST_F(Guests, AnOrderIsDoneOnceTheVirtualPortHasItsKeys) {
    start_with(closed_file);
    EXPECT_THAT(create("{'name':'blue', 'pkey':'0x10', 'members':['0xA2']}").text,
                testing::AllOf(testing::HasSubstr("W8420"), testing::Not(testing::HasSubstr("virt_enabled"))));
    boot(web);
    const Reply added = change("blue", "{'add':['0xA1']}");
    EXPECT_THAT(device_of(web).pkeys, testing::Contains(Pkey{0x8010}));
    EXPECT_EQ(added["warnings"].size(), 0U) << added.text;

    fabric.silence(host(2).node);
    const Reply removed = change("blue", "{'remove':['0xA1']}");
    EXPECT_EQ(removed.status, 409);
    EXPECT_THAT(removed.text, testing::ContainsRegex("E8410[^}]*virtual port 1"));
    EXPECT_EQ(erase("blue").status, 409) << "a former member still has the key";

    fabric.silence(host(2).node, false);
    loop.run_for(120s);
    EXPECT_THAT(device_of(web).pkeys, testing::Not(testing::Contains(Pkey{0x8010})));
}

TEST_F(Guests, AFullTableIsRefusedOrNamed) {
    fabric.edit(host(5).node).node_info.partition_capacity = 2;
    fabric.edit(fabric[host(2)].cable.node).switch_info.partition_enforcement_capacity = 3;
    start_guests();
    EXPECT_THAT(enrol(database, "0x30").text, testing::ContainsRegex("E8407[^}]*virtual port 1 of node00005"));
    EXPECT_THAT(enrol(web, "0x30").text, testing::ContainsRegex("E8407[^}]*switch port in front of node00002"));
    EXPECT_EQ(enrol(web, "0x20").status, 200);

    const Guest on_small{5, 2, {Guid{0xC1}}}, behind_small{2, 3, {Guid{0xC2}}};
    for (const Guest* late : {&on_small, &behind_small}) {
        for (const char* key : {"0x10", "0x30"}) EXPECT_EQ(enrol(*late, key).status, 200);
        boot(*late);
        EXPECT_THAT(enrol(*late, "0x30").text, testing::HasSubstr("E8411")) << late->name();
    }
}

TEST_F(Guests, OneOnAHostThatIsSilentSinceARestartIsNotTakenForGone) {
    start_guests();
    kill(station());
    fabric.silence(host(2).node);
    restart(station());
    loop.run_for(20s);
    EXPECT_THAT(change("0x10", "{'remove':['0xA1']}").text, testing::HasSubstr("E8410"));
}

TEST_F(Guests, NoneTakesAnotherHostsAliasEvenAtARestart) {
    // Only with a peer does this SA keep its registrations.
    write(partitions_path, closed_file);
    add_station(loaded(), host(0));
    add_station(loaded(), host(7));
    make_peers();
    start_with(closed_file);
    loop.run_for(10s);
    const Guest other_host{3, 0, {}};
    const auto set_alias = [&](wire::Method method) {
        const wire::GuidInfoRecord alias{.lid = fabric.lid(host(3)), .table = {{Guid{}, web.function.guid}}};
        EXPECT_TRUE(ask_sa(other_host, method, alias, 0x23).ok());
        loop.run_for(1s);
    };
    set_alias(wire::Method::set);
    boot(web);
    EXPECT_FALSE(device_of(web).is_active());
    EXPECT_THAT(troubles(), testing::ContainsRegex("W1402.*alias of node00003"));
    restart(station());
    loop.run_for(20s);
    EXPECT_FALSE(device_of(web).is_active());
    set_alias(wire::Method::delete_record);
    EXPECT_TRUE(device_of(web).is_active());
    EXPECT_THAT(troubles(), testing::Not(testing::HasSubstr("W1402")));
}

TEST_F(Guests, TheFileMayNameOneThatIsThereWithoutAWarning) {
    start_with(closed_file);
    boot(web);
    write(partitions_path, std::string(closed_file) + "blue=0x10 : 0xA1=full;\n");
    reload();
    EXPECT_EQ(logged("W5121"), 0U);
}

TEST_F(Guests, TheirMulticastOutlastsARestartAndATakeover) {
    write(options_path, "virt_enabled 2\nno_clients_rereg TRUE");
    write(partitions_path, closed_file);
    add_station(loaded(), host(0));
    Station& standby = add_station(loaded(), host(7));
    make_peers();
    write(options_path, "virt_enabled 2\nno_clients_rereg TRUE\nsm_priority 5");
    start_guests();
    restart(standby);
    join_broadcast_group(database);
    const Lid mlid = join_broadcast_group(web);
    loop.run_for(10s);
    const auto goes_on = [&] { return !loop.run_until([&] { return !hears(web, database, mlid); }, 60s); };

    restart(station());
    EXPECT_TRUE(goes_on());
    kill(station());
    EXPECT_TRUE(goes_on());
    ASSERT_TRUE(standby.is_master());
    asked = &standby;
    EXPECT_EQ(get("/v1/groups", {{"group", fmt::to_string(mlid)}})["groups"][0]["members"].size(), 2U);
    EXPECT_TRUE(reaches(web, database));

    EXPECT_EQ(send("DELETE", "/ufmRest/resources/pkeys/0x10/guids/" + web.name()).status, 200);
    loop.run_for(1s);
    EXPECT_EQ(get("/v1/groups", {{"group", fmt::to_string(mlid)}})["groups"][0]["members"].size(), 1U);
}

TEST_F(Guests, AppearUnderTheirHosts) {
    start_guests();
    const auto found_by = [&](const std::string& search) {
        std::vector<std::string> guids;
        const Reply reply = get("/v1/virtual-ports", {{"search", search}});
        for (const Json& port : reply["virtual_ports"]) guids.push_back(port["guid"]);
        return guids;
    };
    const std::string own_lid = std::to_string(device_of(database).info.lid.value());
    EXPECT_THAT(found_by(""), testing::ElementsAre(web.name(), rival.name(), database.name()));
    EXPECT_THAT(found_by("node0000[1-2]"), testing::ElementsAre(web.name(), rival.name()));
    for (const std::string& search : {database.name(), own_lid, std::string("base")})
        EXPECT_THAT(found_by(search), testing::ElementsAre(database.name())) << search;

    const Json shown = get("/v1/hosts/" + web.name())["rails"][0]["virtual_ports"][0];
    EXPECT_EQ(shown["description"], "web\\x1b[2J");
    EXPECT_EQ(shown["pkeys"], Json({"0x7fff", "0x8010"}));
    EXPECT_EQ(get("/v1/nodes/node00002")["ports"][0]["virtual_ports"][0], shown);
    EXPECT_EQ(get("/v1/nodes", {{"search", web.name()}})["nodes"][0]["named_virtual_port"], shown);
    EXPECT_THAT(get("/metrics").text, testing::AllOf(testing::HasSubstr("weft_virtual_ports{state=\"active\"} 3\n"),
                                                     testing::HasSubstr("\nweft_virtual_port_lids 1\n")));

    const Reply path = get("/v1/path", {{"from", web.name()}, {"to", own_lid}});
    EXPECT_EQ(path["pkey"], "0x8010");
    EXPECT_EQ(path["hops"].size(), 4U);
    EXPECT_THAT(get("/v1/path", {{"from", rival.name()}, {"to", own_lid}}).text, testing::HasSubstr("E8220"));
    EXPECT_EQ(post("/v1/port/disable", {{"target", web.name()}, {"confirm", "true"}}).status, 404);
}

}  // namespace
}  // namespace weft::test
