// The pieces of JSON that several endpoints share. Scripts rely on the fields: add to them, but never rename or remove.
#pragma once

#include <nlohmann/json.hpp>

#include "api/endpoints/call.hpp"

namespace weft::api {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

Json array_of(const auto& items, const auto& convert) {
    Json array = Json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

Json diagnostic_json(const Diagnostic& each);
// One end of a cable; null if there is none.
Json end_json(const View& view, PortRef end);
Json end_json(const health::Affected& end);
Json finding_json(const health::Finding& finding, const std::vector<std::string>& hosts);
inline Json finding_json(const health::Finding& finding) { return finding_json(finding, finding.hosts); }
// A member of a partition or a multicast group. Its port may be unknown.
Json member_json(const View& view, sa::AnyPort port, Guid guid);
// Null unless the port's counters have been read.
Json counters_json(const View& view, PortRef port);
std::string time_text(std::chrono::sys_time<std::chrono::milliseconds> time);

// An array that is made item by item while it is sent. `item` outlives the call, so it must own what it reads.
struct LongArray {
    std::string name;
    std::size_t count = 0;
    std::function<Json(std::size_t)> item;
};

// `convert` turns an item into JSON, and must own whatever else it reads.
template <class Item>
LongArray long_array(std::string name, std::vector<Item> items, const auto& convert) {
    const auto all = std::make_shared<const std::vector<Item>>(std::move(items));
    return {std::move(name), all->size(), [all, convert](std::size_t at) { return convert((*all)[at]); }};
}

// The object, with the long arrays as its last fields.
Response answer_with(const Json& object, const std::vector<LongArray>& long_arrays = {});

// The items that the parameters `offset` and `limit` select, and the number of all, after the fields of `head`.
template <class Item>
Response listing(const Call& call, std::string name, std::vector<Item> items, const auto& convert,
                 Json head = Json::object()) {
    const std::size_t total = items.size();
    items.erase(items.begin(), items.begin() + std::min<std::uint64_t>(call.number("offset").value_or(0), total));
    items.resize(std::min<std::uint64_t>(call.number("limit").value_or(total), items.size()));
    head["total"] = total;
    return answer_with(head, {long_array(std::move(name), std::move(items), convert)});
}

}  // namespace weft::api
