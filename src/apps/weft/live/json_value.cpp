#include "apps/weft/live/json_value.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace weft::cli {

JsonValue JsonValue::parse(std::string_view text) {
    using Parsed = nlohmann::ordered_json;
    JsonValue answer;
    answer.value_ = std::make_shared<const Parsed>(Parsed::parse(text, nullptr, false));
    if (answer.value_->is_discarded()) answer.value_.reset();
    return answer;
}

JsonValue JsonValue::operator[](const char* key) const {
    JsonValue field;
    if (value_ && value_->contains(key)) field.value_ = {value_, &value_->at(key)};
    return field;
}

std::vector<JsonValue> JsonValue::items() const {
    std::vector<JsonValue> all;
    if (!value_ || !value_->is_structured()) return all;
    for (const auto& item : *value_) all.emplace_back().value_ = {value_, &item};
    return all;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::fields() const {
    std::vector<std::pair<std::string, JsonValue>> all;
    if (!value_ || !value_->is_object()) return all;
    for (auto field = value_->begin(); field != value_->end(); ++field)
        all.emplace_back(printable(field.key()), JsonValue{}).second.value_ = {value_, &field.value()};
    return all;
}

JsonValue::operator bool() const { return !is_null() && *value_ != false && *value_ != 0; }
bool JsonValue::is_null() const { return !value_ || value_->is_null(); }
double JsonValue::number() const { return value_ && value_->is_number() ? value_->get<double>() : 0; }
std::uint64_t JsonValue::count() const {
    return value_ && value_->is_number_unsigned() ? value_->get<std::uint64_t>() : 0;
}

std::string JsonValue::raw() const {
    if (is_null()) return "-";
    if (value_->is_number_float()) return fmt::to_string(number());
    return value_->is_string() ? value_->get<std::string>() : json();
}

std::string JsonValue::json(int indent) const { return value_ ? value_->dump(indent, ' ', true) : "null"; }

std::string json_string(const std::string& text) {
    return nlohmann::ordered_json(text).dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::string to_string(const JsonValue& answer) { return printable(answer.raw()); }

}  // namespace weft::cli
