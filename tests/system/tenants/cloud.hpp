// A small fat tree whose tenants are made through the API.
#pragma once

#include "api/served.hpp"
#include "sm/steps/pkey_tables.hpp"
#include "support/orders.hpp"

namespace weft::test {

inline constexpr const char* closed_file = "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n";
inline constexpr const char* absent_guid = "0x0002c90300009999";

class Cloud : public testing::Test, protected Served {
protected:
    Cloud() : Served("fattree2 4 2 2") {}

    void start_with(const std::string& partitions) {
        write(partitions_path, partitions);
        bring_up();
    }

    // In the body, ' stands for ", and <3> for the port GUID of host 3.
    Reply send(const std::string& method, const std::string& path, const std::string& body = "",
               const Parameters& parameters = {}) {
        std::map<std::string, std::string> marks{{"'", "\""}};
        for (std::size_t index = 0; index < 8; ++index) marks[fmt::format("<{}>", index)] = to_string(guid(index));
        return ask({.method = method,
                    .path = absl::StrReplaceAll(path, marks),
                    .parameters = parameters,
                    .caller = "a test",
                    .body = absl::StrReplaceAll(body, marks)});
    }
    Reply create(const std::string& body) { return send("POST", "/v1/partitions", body); }
    Reply change(const std::string& name, const std::string& body) {
        return send("POST", "/v1/partitions/" + name, body);
    }
    Reply erase(const std::string& name) { return send("DELETE", "/v1/partitions/" + name); }
    void make_blue() {
        const Reply made = create("{'name':'blue', 'pkey':'0x10', 'members':['<1>', '<2>', '<3>']}");
        ASSERT_EQ(made.status, 200) << made.text;
    }

    [[nodiscard]] Guid guid(std::size_t index) const { return fabric[host(index)].guid; }
    std::string table(std::size_t index) { return table_of(*this, index); }
    std::string troubles() { return troubles_of(station()); }
    std::vector<store::Record> records() { return station().storage->journal().read(store::Topic::tenants); }
    void TearDown() override { EXPECT_THAT(fabric.refusals(), testing::IsEmpty()); }
};

}  // namespace weft::test
