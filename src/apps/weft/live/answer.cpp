#include "apps/weft/live/answer.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace weft::cli {

Answer Answer::parse(std::string_view text) {
    using Parsed = nlohmann::ordered_json;
    Answer answer;
    answer.value_ = std::make_shared<const Parsed>(Parsed::parse(text, nullptr, false));
    if (answer.value_->is_discarded()) answer.value_.reset();
    return answer;
}

Answer Answer::operator[](const char* key) const {
    Answer field;
    if (value_ && value_->contains(key)) field.value_ = {value_, &value_->at(key)};
    return field;
}

std::vector<Answer> Answer::items() const {
    std::vector<Answer> all;
    if (!value_ || !value_->is_structured()) return all;
    for (const auto& item : *value_) all.emplace_back().value_ = {value_, &item};
    return all;
}

std::vector<std::pair<std::string, Answer>> Answer::fields() const {
    std::vector<std::pair<std::string, Answer>> all;
    if (!value_ || !value_->is_object()) return all;
    for (auto field = value_->begin(); field != value_->end(); ++field)
        all.emplace_back(printable(field.key()), Answer{}).second.value_ = {value_, &field.value()};
    return all;
}

Answer::operator bool() const { return !is_null() && *value_ != false && *value_ != 0; }
bool Answer::is_null() const { return !value_ || value_->is_null(); }
double Answer::number() const { return value_ && value_->is_number() ? value_->get<double>() : 0; }
std::uint64_t Answer::count() const {
    return value_ && value_->is_number_unsigned() ? value_->get<std::uint64_t>() : 0;
}

std::string Answer::raw() const {
    if (is_null()) return "-";
    if (value_->is_number_float()) return fmt::to_string(number());
    return value_->is_string() ? value_->get<std::string>() : json();
}

std::string Answer::json(int indent) const { return value_ ? value_->dump(indent, ' ', true) : "null"; }

std::string to_string(const Answer& answer) { return printable(answer.raw()); }

}  // namespace weft::cli
