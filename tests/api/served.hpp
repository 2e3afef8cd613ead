// The API of a daemon on a simulated fabric, in virtual time. Every answer is held against the OpenAPI description.
#pragma once

#include <nlohmann/json.hpp>

#include "api/endpoints/call.hpp"
#include "api/page/files.hpp"
#include "api/router.hpp"
#include "sm/steps/managed.hpp"
#include "store/event_log.hpp"

namespace weft::test {

using Json = nlohmann::json;
using Parameters = std::multimap<std::string, std::string>;

inline const Json& openapi() {
    static const Json parsed = Json::parse(api::description());
    return parsed;
}

inline bool has_type(const Json& value, const Json& type) {
    if (type.is_array()) return std::ranges::any_of(type, [&](const Json& one) { return has_type(value, one); });
    return type == "integer" ? value.is_number_integer() : type == value.type_name();
}

// Stricter than the schema: a field that it does not describe fails too.
inline void expect_fit(const Json& value, const Json& schema, const std::string& where) {
    if (schema.contains("$ref"))
        return expect_fit(value, openapi().at(Json::json_pointer(schema["$ref"].get<std::string>().substr(1))), where);
    if (schema.contains("oneOf")) return expect_fit(value, schema["oneOf"][value.is_null() ? 1 : 0], where);
    ASSERT_TRUE(has_type(value, schema.at("type"))) << where << " is " << value;
    if (schema.contains("enum")) {
        EXPECT_EQ(std::ranges::count(schema["enum"], value), 1) << where << " is " << value;
    }
    for (const Json& name : schema.value("required", Json::array())) EXPECT_TRUE(value.contains(name)) << where << name;
    if (!value.is_structured()) return;
    for (const auto& item : value.items()) {
        if (schema.contains("properties")) {
            ASSERT_TRUE(schema["properties"].contains(item.key())) << where << " has " << item.key();
            expect_fit(item.value(), schema["properties"][item.key()], where + "." + item.key());
        } else if (const char* each = value.is_array() ? "items" : "additionalProperties"; schema.contains(each)) {
            expect_fit(item.value(), schema[each], where + "." + item.key());
        }
    }
}

struct Reply {
    int status = 0;
    std::string text;
    Json json;

    const Json& operator[](const char* key) const { return json.at(key); }
    // "409 E8104", or "200".
    [[nodiscard]] std::string verdict() const {
        return status == 200 ? "200" : fmt::format("{} {}", status, json.at("error").at("code").get<std::string>());
    }
};

class Served : public Managed {
public:
    using Managed::Managed;

    Reply get(const std::string& path, const Parameters& parameters = {}) { return ask({"GET", path, parameters}); }
    Reply post(const std::string& path, const Parameters& parameters = {}) {
        return ask({"POST", path, parameters, "a test"});
    }

    Reply ask(const api::Request& request) {
        Daemon& daemon = *(asked != nullptr ? *asked : station()).daemon;
        api::Responder responder({daemon.manager(), daemon.administrator(), daemon.counters(), daemon.health(),
                                  daemon.history(), events, station().log.log(), [this] { return reload_files(); },
                                  [this] { return log_flags; }, [this](std::uint8_t flags) { log_flags = flags; },
                                  nullptr,
                                  [this](const auto& done, Duration limit) { return loop.run_until(done, limit); }});
        const api::Response response = responder.answer(request);
        Reply reply{response.status, response.body};
        if (response.stream)
            while (const auto piece = response.stream()) {
                reply.text += *piece;
                if (response.is_endless) break;
            }
        if (response.content_type == "application/json") reply.json = Json::parse(reply.text);
        expect_described(request, response, reply.json);
        return reply;
    }

    store::EventLog events;
    Station* asked = nullptr;  // the first, unless set
    std::uint8_t log_flags = 3;
    std::set<std::string> answered;  // paths

private:
    Result<api::Sources::Reloaded, Diagnostics> reload_files() {
        const Reloader::Outcome outcome = begin_reload();
        if (outcome == Reloader::Outcome::refused) return reloader().findings();
        return api::Sources::Reloaded{outcome == Reloader::Outcome::changed ? reloader().config() : nullptr,
                                      reloader().findings()};
    }

    void expect_described(api::Request request, const api::Response& response, const Json& json) {
        if (response.status != 200)
            return expect_fit(json, openapi()["components"]["schemas"]["Refusal"], request.path);
        if (api::page_file(request.path)) return;
        const std::string path(api::route(api::endpoints(), request).path);
        answered.insert(path);
        const Json& content = openapi()["paths"].at(path).at(lower_case(request.method))["responses"]["200"]["content"];
        const Json& form = content.at(response.content_type.substr(0, response.content_type.find(';')));
        if (form.contains("schema")) expect_fit(json, form["schema"], request.path);
    }
};

}  // namespace weft::test
