#include "config/cabling/plan_file.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "config/cabling/cells.hpp"
#include "config/cabling/csv.hpp"
#include "fabric/cabling/identify.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/fabric_file.hpp"
#include "fabric/hosts.hpp"

namespace weft {
namespace {

// Where the header of a spreadsheet has each column.
struct PlanHeader {
    enum Column : std::uint8_t { from, from_port, to, to_port, rate, speed, width };
    static constexpr std::array<std::string_view, 7> titles{"From", "From Port", "To",   "To Port",
                                                            "Rate", "Speed",     "Width"};
    static constexpr std::array needed{from, from_port, to, to_port};

    PlanHeader() = default;
    PlanHeader(const CsvRow& row, char its_separator) : line(row.line), separator(its_separator) {
        for (std::size_t at = 0; at < row.cells.size(); ++at)
            for (std::size_t column = 0; column < titles.size(); ++column) {
                if (!is_titled(row.cells[at], titles[column])) continue;
                if (places[column]) repeated = titles[column];
                places[column] = at;
            }
    }

    // "from_port" and "FROM PORT" are "From Port", and "Link rate (Gb/s)" is "Rate".
    static bool is_titled(std::string_view cell, std::string_view title) {
        const auto letters = [](std::string_view text) {
            std::string kept = lower_case(text.substr(0, text.find_first_of("([")));
            std::erase_if(kept, [](char letter) { return !absl::ascii_isalnum(letter); });
            return kept.starts_with("link") ? kept.substr(4) : kept;
        };
        return letters(cell) == letters(title);
    }

    [[nodiscard]] std::vector<std::string_view> lacking() const {
        std::vector<std::string_view> names;
        for (const Column column : needed)
            if (!places[column]) names.push_back(titles[column]);
        return names;
    }

    [[nodiscard]] std::string_view cell(const CsvRow& row, Column column) const {
        return places[column] && *places[column] < row.cells.size() ? trimmed(row.cells[*places[column]]) : "";
    }

    std::size_t line = 0;
    char separator = ',';
    std::array<std::optional<std::size_t>, titles.size()> places;
    std::string_view repeated;
};

// The row near the top that comes closest to being the header, under whichever separator does best.
PlanHeader find_plan_header(std::string_view text) {
    constexpr std::size_t most_title_bytes = 1 << 16;
    std::string separators = ",;\t|";
    if (text.size() > 4 && equal_ignoring_case(text.substr(0, 4), "sep=")) separators.insert(0, 1, text[4]);
    PlanHeader best;
    for (const char separator : separators)
        read_csv(text.substr(0, most_title_bytes), separator, [&](const CsvRow& row) {
            if (row.cells.size() > 1)
                if (const PlanHeader header(row, separator); header.lacking().size() < best.lacking().size())
                    best = header;
            return !best.lacking().empty();
        });
    return best;
}

class PlanSheet {
public:
    PlanSheet(const PlanHeader& header, const std::string& file) : header_(header), plan_{file} {}

    Result<CablingPlan, Diagnostics> read(std::string_view text) && {
        if (!header_.repeated.empty())
            refuse(header_.line, {"E3112", fmt::format("two columns are titled {}.", header_.repeated),
                                  "Rename the one that is not meant."});
        else if (const auto line = read_csv(text, header_.separator, [this](const CsvRow& row) { return take(row); }))
            refuse(*line, {"E3113", "a quotation that begins in this row never ends.",
                           "Add the closing quotation mark. The file may have been cut short."});
        if (errors_.empty() && plan_.cables.empty())
            refuse(header_.line, {"E3114", "no cable follows the header.", "Give one row to each cable."});
        if (!errors_.empty()) return std::move(errors_);
        return std::move(plan_);
    }

private:
    struct End {
        PlannedNode node;
        PortNum port;
    };

    void refuse(std::size_t line, Diagnostic error) {
        error.place = {plan_.file, line};
        errors_.push_back(std::move(error));
    }

    // Blank rows, comments, and the header again where sheets were joined.
    [[nodiscard]] bool holds_no_cable(const CsvRow& row) const {
        const auto is_empty = [&](PlanHeader::Column column) { return header_.cell(row, column).empty(); };
        const auto is_title = [&](PlanHeader::Column column) {
            return PlanHeader::is_titled(header_.cell(row, column), PlanHeader::titles[column]);
        };
        const auto empty = std::ranges::count_if(PlanHeader::needed, is_empty);
        return empty == std::ssize(PlanHeader::needed) || row.cells[0].starts_with("# ") ||
               (row.cells[0].starts_with('#') && empty > 2) || std::ranges::all_of(PlanHeader::needed, is_title);
    }

    bool take(const CsvRow& row) {
        if (row.line <= header_.line || holds_no_cable(row)) return true;
        if (++rows_ > most_planned_rows) {
            refuse(row.line, {"E3115", fmt::format("there are more than {}.", counted(most_planned_rows, "row")),
                              "Give the plan of one subnet at a time."});
            return false;
        }
        const auto from = read_end(row, PlanHeader::from, PlanHeader::from_port);
        const auto to = from ? read_end(row, PlanHeader::to, PlanHeader::to_port) : std::nullopt;
        const auto rate = to ? read_rate(row) : std::nullopt;
        if (rate && !is_inside_switch(from->node) && !is_inside_switch(to->node))
            add({add(*from), add(*to), *rate, row.line});
        return errors_.size() < most_plan_errors;
    }

    // A sheet that was made from a fabric's dump lists these, though no cable leads to them.
    static bool is_inside_switch(const PlannedNode& node) {
        return equal_ignoring_case(node.name, "Mellanox Technologies Aggregation Node");
    }

    std::optional<End> read_end(const CsvRow& row, PlanHeader::Column node_column, PlanHeader::Column port_column) {
        for (const PlanHeader::Column column : {node_column, port_column})
            if (header_.cell(row, column).empty()) {
                refuse(row.line, {"E3116", fmt::format("this row has no {}.", PlanHeader::titles[column]),
                                  "Fill it in, or remove the row. A row that begins with \"# \" is a comment."});
                return std::nullopt;
            }
        const std::string_view name = header_.cell(row, node_column), port_text = header_.cell(row, port_column);
        if (const auto port = read_port_cell(port_text)) {
            const bool adds_adapter = !port->adapter.empty() && words(name).size() == 1;
            return End{read_node_cell(adds_adapter ? fmt::format("{} {}", name, port->adapter) : name), port->port};
        }
        refuse(row.line,
               {"E3117", fmt::format("{} cannot be \"{}\".", PlanHeader::titles[port_column], abridged(port_text)),
                "Give the port's number as ibnetdiscover shows it, from 1 to 254, or a host's adapter, such as "
                "mlx5_0."});
        return std::nullopt;
    }

    std::optional<PlannedRate> read_rate(const CsvRow& row) {
        const std::string_view text =
            header_.cell(row, header_.places[PlanHeader::rate] ? PlanHeader::rate : PlanHeader::speed);
        auto rate = read_rate_cell(text, header_.cell(row, PlanHeader::width));
        if (!rate)
            refuse(row.line, {"E3118", fmt::format("the rate cannot be \"{}\".", abridged(text)),
                              "Write it as 4xNDR, NDR, NDR200 or 400 Gb/s, or leave it empty."});
        return rate;
    }

    PlannedPort add(const End& end) {
        PlannedNodeId& id = nodes_[end.node.guid ? to_string(end.node.guid) : folded(end.node.name)];
        if (!id) id = plan_.nodes.add(end.node);
        return {id, end.port};
    }

    // Only the fabric can tell whether a GUID and a name, or a host and an adapter, are the same. The check does that.
    [[nodiscard]] bool may_be_one_port(PlannedPort a, PlannedPort b) const {
        const PlannedNode &one = plan_.nodes[a.node], &other = plan_.nodes[b.node];
        const auto is_short_for = [](const std::string& name, const std::string& description) {
            return equal_ignoring_case(name, host_name_in(description)) ||
                   equal_ignoring_case(name, switch_name_in(description));
        };
        return a.port == b.port &&
               (one.guid || other.guid || is_short_for(one.name, other.name) || is_short_for(other.name, one.name));
    }

    void add(const PlannedCable& cable) {
        const auto name = [this](PlannedPort at) {
            return fmt::format("{} port {}", abridged(plan_.nodes[at.node].name), at.port);
        };
        if (cable.from == cable.to)
            return refuse(cable.line, {"E3119", fmt::format("this cable has both ends in {}.", name(cable.from)),
                                       "Correct one of them."});
        for (const auto& [near, far] : {std::pair(cable.from, cable.to), std::pair(cable.to, cable.from)}) {
            const auto known = cable_at_.find(near);
            if (known == cable_at_.end()) continue;
            PlannedCable& first = plan_.cables[known->second];
            const PlannedPort other = first.from == near ? first.to : first.from;
            if (other != far && may_be_one_port(other, far)) continue;
            if (other != far)
                return refuse(cable.line,
                              {"E3120",
                               fmt::format("{} leads to {} here, but to {} on line {}.", name(near), name(far),
                                           name(other), first.line),
                               "Correct one of the rows. If the name stands for several adapters or switches, add each "
                               "one's device, as in \"gpu01 mlx5_0\", or give its GUID."});
            if (first.rate.megabits == 0) first.rate = cable.rate;
            if (cable.rate.megabits != 0 && cable.rate.megabits != first.rate.megabits)
                refuse(cable.line, {"E3121",
                                    fmt::format("this cable has the rate {} here, but {} on line {}.", cable.rate.text,
                                                first.rate.text, first.line),
                                    "Correct one of the rows."});
            return;
        }
        cable_at_.emplace(cable.from, plan_.cables.size());
        cable_at_.emplace(cable.to, plan_.cables.size());
        plan_.cables.push_back(cable);
    }

    const PlanHeader& header_;
    CablingPlan plan_;
    Diagnostics errors_;
    std::size_t rows_ = 0;
    absl::flat_hash_map<std::string, PlannedNodeId> nodes_;
    absl::flat_hash_map<PlannedPort, std::size_t> cable_at_;
};

}  // namespace

Result<CablingPlan, Diagnostics> read_cabling_plan(std::string_view text, const std::string& file) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    const PlanHeader header = find_plan_header(text);
    const std::vector<std::string_view> lacking = header.lacking();
    if (lacking.empty()) return PlanSheet(header, file).read(text);

    const auto fabric = read_fabric(text, file);
    if (fabric) return plan_of(fabric->topology, file);
    // An error with a line is about a fabric file. Without one, it says that this is none.
    if (fabric.error().front().place.line > 0) return fabric.error();
    return Diagnostics{
        {"E3122",
         header.line > 0 ? fmt::format("the header lacks {}.", fmt::join(lacking, ", "))
                         : "is neither a spreadsheet with a header nor a description of a fabric.",
         "Give a CSV file with the columns From, From Port, To and To Port, or the output of ibnetdiscover.",
         {file, header.line}}};
}

std::string write_cabling_plan(const CablingPlan& plan) {
    std::string text = "From,From Port,To,To Port,Rate\n";
    for (const PlannedCable& cable : plan.cables)
        text += fmt::format("{},{},{},{},{}\n", csv_cell(plan.nodes[cable.from.node].name), cable.from.port,
                            csv_cell(plan.nodes[cable.to.node].name), cable.to.port, cable.rate.text);
    return text;
}

}  // namespace weft
