// What the answers in JSON share. Scripts rely on their fields: add, but never rename or remove.
#pragma once

#include <nlohmann/json.hpp>

#include "api/answers/call.hpp"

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

Json json_of(const View& view, PortRef end);  // null for none
std::string time_text(std::chrono::sys_time<std::chrono::milliseconds> time);

// An array that may be too long to hold as JSON. `item` must own what it reads.
struct LongArray {
    std::string name;
    std::size_t count = 0;
    std::function<Json(std::size_t)> item;
};

Response answer_with(const Json& object, std::vector<LongArray> long_arrays = {});

// The page of the items that the call asks for, and their total.
template <class Item>
Response listing(const Call& call, std::string name, std::vector<Item> items, const auto& convert) {
    const std::size_t total = items.size();
    const auto page = call.page(total);
    const auto all = std::make_shared<const std::vector<Item>>(std::move(items));
    const auto item = [all, page, convert](std::size_t at) { return convert((*all)[page.first + at]); };
    return answer_with({{"total", total}}, {{std::move(name), page.second, item}});
}

}  // namespace weft::api
