#include "config/cabling/cells.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "config/cabling/csv.hpp"
#include "fabric/descriptions.hpp"

namespace weft {
namespace {

// In lower case, without blanks, and with a decimal point for a comma. An apostrophe marks a number as text.
std::string compacted(std::string_view cell) {
    return absl::StrReplaceAll(lower_case(cell), {{" ", ""}, {"\t", ""}, {"\xC2\xA0", ""}, {"'", ""}, {",", "."}});
}

// A name like "cafe001" is hexadecimal too, so a GUID must look like one.
Guid guid_in_cell(std::string_view text) {
    return text.starts_with("0x") || text.starts_with("0X") || text.size() >= 16 ? parse_guid(text) : Guid{};
}

std::optional<PortNum> port_number_in(absl::string_view text) {
    if (!absl::ConsumePrefix(&text, "port")) absl::ConsumePrefix(&text, "p");
    if (!absl::ConsumeSuffix(&text, ".00")) absl::ConsumeSuffix(&text, ".0");
    const auto number = parse_number({text.data(), text.size()});
    return number && *number >= 1 && *number < no_port.value() ? std::optional(PortNum{*number}) : std::nullopt;
}

bool is_adapter_name(std::string_view text) {
    constexpr std::array drivers{"mlx", "hca", "mthca", "qib", "hfi1_", "ibp"};
    return std::ranges::any_of(drivers, [&](const char* driver) { return text.starts_with(driver); }) &&
           absl::ascii_isdigit(text.back());
}

std::optional<PlannedRate> rate_in_gigabits(absl::string_view text) {
    for (const char* unit : {"gbit/s", "gb/sec", "gb/s", "gbps", "gbit", "gb", "g"})
        if (absl::ConsumeSuffix(&text, unit)) break;
    // HDR100 and NDR200 are the names of half a port, by their rate.
    for (const char* speed : {"hdr", "ndr", "xdr"})
        if (text.size() == 6) absl::ConsumePrefix(&text, speed);
    constexpr double least = 2, most = 3200;
    double gigabits = 0;
    if (!absl::SimpleAtod(text, &gigabits) || std::isnan(gigabits) || gigabits < least || gigabits > most)
        return std::nullopt;
    return PlannedRate{static_cast<std::uint32_t>(std::lround(gigabits * 1000)), fmt::format("{} Gb/s", gigabits)};
}

}  // namespace

PlannedNode read_node_cell(std::string_view cell) {
    const std::string name = without_formula_guards(trimmed(cell));
    const auto [before, remark] = split_off_remark(name);
    if (const Guid guid = guid_in_cell(remark)) return {name, std::string(before), guid};
    return {name, name, guid_in_cell(name)};
}

std::optional<PortCell> read_port_cell(std::string_view cell) {
    const std::string text = compacted(cell);
    if (const auto port = port_number_in(text)) return PortCell{"", *port};
    const std::size_t end = text.find_first_of("/:");
    const auto port = end == std::string::npos ? PortNum{1} : port_number_in(text.substr(end + 1));
    if (!port || !is_adapter_name(text.substr(0, end))) return std::nullopt;
    return PortCell{std::string(trimmed(cell.substr(0, cell.find_first_of("/:")))), *port};
}

std::optional<PlannedRate> read_rate_cell(std::string_view cell, std::string_view width) {
    const std::string text = compacted(cell);
    if (text.empty() || text == "-" || text == "n/a") return PlannedRate{};
    const std::string lanes = absl::StrReplaceAll(compacted(width), {{"x", ""}});
    for (const std::string& whole : {text, fmt::format("{}x{}", lanes.empty() ? "4" : lanes, text)})
        if (const auto rate = parse_link_rate(whole)) return PlannedRate{rate->megabits(), to_string(*rate)};
    return rate_in_gigabits(text);
}

}  // namespace weft
