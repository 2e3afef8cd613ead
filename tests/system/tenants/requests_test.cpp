// What clients send, and what they parse: Weft's own bodies and names, and the requests of UFM's two clients.
#include "system/tenants/cloud.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr const char* pkeys_path = "/ufmRest/resources/pkeys";

TEST_F(Cloud, AHostsNameMeansAllItsAdaptersAndNothingLikeIt) {
    const std::array descriptions{"gpu1 mlx5_0", "GPU1 mlx5_1", "gpu10 mlx5_0",
                                  "twin mlx5_0", "twin mlx5_0", "localhost HCA-1"};
    for (std::size_t at = 0; at < descriptions.size(); ++at)
        fabric.set_description(host(at + 1).node, descriptions.at(at));
    start_with(closed_file);
    EXPECT_EQ(create("{'name':'blue', 'members':[' gpu1 ']}")["changes"].size(), 2U);
    EXPECT_EQ(table(1) + table(2) + table(3), "7fff fffe7fff fffe7fff");
    EXPECT_EQ(change("blue", "{'remove':['gpu1 mlx5_1:1']}")["changes"].size(), 1U);
    for (const char* name : {"gpu", "pu10", "3", "gpu10:2", "localhost", ""})
        EXPECT_EQ(change("blue", fmt::format("{{'add':['<7>', '{}']}}", name)).verdict(), "404 E8446") << name;
    for (const char* name : {"twin", "twin mlx5_0", "localhost HCA-1"})
        EXPECT_EQ(change("blue", fmt::format("{{'add':['{}']}}", name)).verdict(), "404 E8447") << name;
    EXPECT_EQ(table(7), "7fff");

    EXPECT_EQ(change("blue", fmt::format("{{'add':['{}']}}", absent_guid)).verdict(), "200");
    const Json listed = get("/v1/partitions/blue")["partitions"][0];
    EXPECT_EQ(listed["tenant"]["member_count"], 2);
    EXPECT_EQ(listed["members"].size(), 1U);
    EXPECT_EQ(listed["waiting"][0]["guid"], absent_guid);
}

TEST_F(Cloud, AHostListMeansEachOfItsHostsOrNone) {
    start_with(closed_file);
    EXPECT_EQ(create("{'name':'blue', 'members':['node0000[1-3],node00005=limited']}")["changes"].size(), 4U);
    EXPECT_EQ(table(5), "7fff 7ffe");
    EXPECT_EQ(change("blue", "{'add':['node0000[6-9]']}").verdict(), "404 E8446");
    EXPECT_EQ(change("blue", "{'add':['a[1-60000]', 'b[1-60000]']}").verdict(), "400 E8439");
    EXPECT_EQ(change("blue", "{'members':[',']}").verdict(), "404 E8446");
    EXPECT_EQ(table(6), "7fff");
}

TEST_F(Cloud, ABadBodyIsRefusedWithItsCause) {
    start_with(closed_file);
    make_blue();
    const auto before = records();
    for (const auto& [body, verdict] : std::vector<std::pair<std::string, const char*>>{
             {"", "400 E8440"},
             {"{'name':'a'", "400 E8440"},
             {"['a']", "400 E8440"},
             {"7", "400 E8440"},
             {"{'pkey':1e999}", "400 E8440"},
             {"{'members':" + std::string(100'000, '['), "400 E8440"},
             {"{'name':'a', 'sl':1}", "400 E8441"},
             {"{'name':'a', 'name':'b'}", "400 E8441"},
             {"{}", "400 E8442"},
             {"{'name':'a', 'members':'<1>'}", "400 E8442"},
             {"{'name':'a', 'members':[1]}", "400 E8442"},
             {"{'name':'a', 'membership':'both', 'members':[]}", "400 E8442"},
             {"{'name':'a', 'mtu':2044}", "400 E8442"},
             {"{'name':'a', 'rate':100}", "400 E8442"},
             {"{'name':'a', 'ipoib':'yes'}", "400 E8442"},
             {"{'pkey':'0x8000'}", "400 E8443"},
             {"{'pkey':'0x10010'}", "400 E8443"},
             {"{'name':'a', 'members':['0xnothing']}", "400 E8444"},
             {"{'name':'a', 'members':['0x0']}", "400 E8444"},
             {"{'name':'0x12'}", "400 E8445"},
             {"{'name':'a\\u001b[2J'}", "400 E8445"},
             {"{'name':'a', 'members':['<1>', 'node00001=limited']}", "400 E8448"},
             {"{'name':'Blue'}", "409 E8403"},
             {"{'name':'a', 'pkey':16}", "409 E8403"}})
        EXPECT_EQ(create(body).verdict(), verdict) << body.substr(0, 80);
    EXPECT_EQ(change("blue", "{'add':['<4>'], 'remove':['node00004']}").verdict(), "400 E8448");
    EXPECT_EQ(change("blue", "{'members':[], 'add':['<4>']}").verdict(), "400 E8448");
    EXPECT_EQ(change("blue", "{'membership':'limited'}").verdict(), "400 E8442");
    EXPECT_EQ(change("red", "{'add':['<4>']}").verdict(), "404 E8402");
    EXPECT_EQ(records(), before);
}

TEST_F(Cloud, IbKubernetesAddsListsAndRemovesGuids) {
    bring_up();
    EXPECT_EQ(get("/ufmRest/app/ufm_version").verdict(), "200");
    const std::string guids = fmt::format("['{:016x}', '02000000000000A1']", guid(1).value());
    const std::string removal = fmt::format("{{'pkey': '0x0005', 'guids': {}}}", guids);
    const auto remove = [&] { return send("POST", "/ufmRest/actions/remove_guids_from_pkey", removal).verdict(); };
    const auto listed = [&] { return get("/ufmRest/resources/pkeys/", {{"guids_data", "true"}}).json; };
    EXPECT_EQ(remove(), "200");
    EXPECT_THAT(records(), testing::IsEmpty());

    const std::string addition = fmt::format(
        "{{'pkey': '0x0005', 'index0': true, 'ip_over_ib': true, 'membership': 'full', 'guids': {}}}", guids);
    for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(send("POST", pkeys_path, addition).verdict(), "200");
    EXPECT_EQ(table(1), "ffff 8005");
    EXPECT_EQ(listed()["0x5"]["guids"][0],
              Json::parse(R"({"guid":"02000000000000a1","membership":"full","index0":true})"));
    EXPECT_EQ(listed()["0x7fff"]["guids"], Json::array());

    for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(remove(), "200");
    EXPECT_EQ(table(1), "ffff");
    EXPECT_EQ(listed()["0x5"]["guids"], Json::array());
}

TEST_F(Cloud, OpenStackBindsUnbindsAndDeletesANetwork) {
    start_with(closed_file);
    const std::string one = "/ufmRest/resources/pkeys/0x3e7e";
    EXPECT_EQ(send("DELETE", one).verdict(), "404 E8402");
    EXPECT_EQ(get(one, {{"guids_data", "False"}}).status, 404);
    EXPECT_EQ(send("POST", "/ufmRest/resources/pkeys/",
                   "{'guids':['<1>','<2>'], 'ip_over_ib':true, 'index0':true, 'membership':'full', 'pkey':'0x3e7e'}")
                  .verdict(),
              "200");
    EXPECT_EQ(get(pkeys_path, {{"guids_data", "False"}}).json, Json::parse(R"(["0x7fff", "0x3e7e"])"));
    EXPECT_EQ(send("PUT", pkeys_path,
                   "{'guids':['<2>','<3>','<4>'], 'ip_over_ib':false, 'index0':false, 'membership':'limited', "
                   "'pkey':'0x3e7e'}")
                  .verdict(),
              "200");
    EXPECT_EQ(table(1) + ", " + table(2), "7fff, 7fff 3e7e");
    EXPECT_EQ(get(one).json, Json::parse(R"({"partition":"api_pkey_0x3e7e", "ip_over_ib":false})"));
    for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(send("DELETE", one + "/guids/<2>,<3>").verdict(), "200");
    EXPECT_EQ(get(one, {{"guids_data", "True"}})["guids"].size(), 1U);
    EXPECT_EQ(send("DELETE", one).verdict(), "200");
    EXPECT_EQ(table(4), "7fff");
    EXPECT_EQ(send("DELETE", one).verdict(), "404 E8402");
    EXPECT_EQ(send("DELETE", one + "/guids/<4>").verdict(), "200");

    for (const auto& [body, verdict] : {std::pair{"{'pkey':'0x7fff', 'guids':['<1>']}", "409 E8401"},
                                        {"{'pkey':'0x0', 'guids':['<1>']}", "400 E8443"},
                                        {"{'pkey':'12', 'guids':['<1>']}", "400 E8442"},
                                        {"{'pkey':'0x12'}", "400 E8442"},
                                        {"{'pkey':'0x12', 'guids':['<1>', '0x1234']}", "400 E8444"},
                                        {"{'pkey':'0x12', 'guids':['node00001']}", "400 E8444"}})
        EXPECT_EQ(send("PUT", pkeys_path, body).verdict(), verdict) << body;
    EXPECT_THAT(get(pkeys_path).text, testing::Not(HasSubstr("0x12")));
}

}  // namespace
}  // namespace weft::test
