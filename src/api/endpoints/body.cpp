#include "api/endpoints/body.hpp"

#include <set>

#include "base/text.hpp"

namespace weft::api {
namespace {

Refused not_a_flat_object(std::string_view why, std::string_view fields) {
    return {400,
            {"E8440", fmt::format("the body is {}.", why),
             fmt::format("Send one JSON object. Its fields may be: {}.", fmt::join(words(fields), ", "))}};
}

}  // namespace

Body::Body(std::string_view text, std::string_view fields) {
    using Event = Json::parse_event_t;
    const std::vector<std::string_view> known = words(fields);
    std::set<std::string> seen;
    // It ends the parse at the first thing that is wrong, so no depth or number of fields costs anything.
    const auto check = [&](int depth, Event event, const Json& parsed) {
        if (depth == 0 && event != Event::object_start && event != Event::object_end)
            throw not_a_flat_object("no object", fields);
        if ((event == Event::object_start && depth > 0) || (event == Event::array_start && depth > 1))
            throw not_a_flat_object("nested too deeply", fields);
        if (event != Event::key) return true;
        const auto& name = parsed.get_ref<const std::string&>();
        const bool is_known = std::ranges::count(known, name) > 0;
        if (is_known && seen.insert(name).second) return true;
        throw Refused{
            400,
            {"E8441", fmt::format("the body takes no {}field \"{}\".", is_known ? "second " : "", abridged(name)),
             fmt::format("It takes {}.", fmt::join(known, ", "))}};
    };
    try {
        object_ = Json::parse(text, check);
    } catch (const Json::parse_error& error) {
        throw not_a_flat_object(text.empty() ? "empty" : fmt::format("not JSON, at byte {}", error.byte), fields);
    } catch (const Json::out_of_range&) {
        throw not_a_flat_object("not JSON that can be read: a number is too large", fields);
    }
}

Refused Body::wrong(std::string_view name, std::string_view expected) {
    return {400, {"E8442", fmt::format("the field {} is wrong or missing.", name), fmt::format("Give {}.", expected)}};
}

const Json* Body::find(const char* name) const {
    const auto found = object_.find(name);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
}

std::optional<std::string> Body::text(const char* name) const {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (value->is_number_unsigned()) return fmt::to_string(value->get<std::uint64_t>());
    if (!value->is_string()) throw wrong(name, "a string");
    return value->get<std::string>();
}

std::optional<bool> Body::flag(const char* name) const {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!value->is_boolean()) throw wrong(name, "true or false");
    return value->get<bool>();
}

std::optional<std::vector<std::string>> Body::list(const char* name) const {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!value->is_array()) throw wrong(name, "a list");
    std::vector<std::string> items;
    for (const Json& item : *value) {
        if (!item.is_string()) throw wrong(name, "strings in it");
        items.push_back(item.get<std::string>());
    }
    return items;
}

}  // namespace weft::api
