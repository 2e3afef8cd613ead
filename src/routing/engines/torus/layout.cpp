#include "routing/engines/torus/layout.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view axis_names = "xyz";
// No subnet has more LIDs.
constexpr std::size_t most_switches = last_unicast_lid.value();

constexpr const char* shape_advice = R"(Begin with a line such as "torus 6 6 6" or "mesh 8 8 1".)";
constexpr const char* link_advice =
    R"(For each axis, name one switch and its neighbour by their node GUIDs: "xp_link 0x2000 0x2001".)";

struct Mistake {
    std::string cause, remedy;
};

class TorusLayoutReader {
public:
    TorusLayout layout;
    Line line{};

    void read(Line next) {
        line = next;
        plain_ = absl::StrReplaceAll(std::string(line.text.substr(0, line.text.find('#'))), {{"\u00A0", " "}});
        words_ = words(plain_, " \t,;:=\"");
        if (words_.empty()) return;
        const std::string keyword = lower_case(words_[0]);
        const std::size_t axis = axis_names.find(keyword[0]);
        const std::string_view after_axis = axis == std::string_view::npos ? "" : std::string_view(keyword).substr(1);

        if (keyword == "torus" || keyword == "mesh")
            read_shape(keyword == "torus");
        else if (layout.axes.empty())
            throw Mistake{fmt::format("\"{}\" comes before the shape", abridged(words_[0])), shape_advice};
        else if (after_axis == "p_link" || after_axis == "m_link")
            read_link({axis, after_axis[0] == 'p' ? 1 : -1});
        else if (after_axis == "_dateline")
            seed().datelines[axis] = read_dateline();
        else if (keyword == "next_seed")
            close_seed();
        else if (keyword == "port_order")
            read_port_order();
        else if (keyword == "max_changes")
            layout.max_changes = number(word(1), "a count", 0, UINT32_MAX);
        else if (keyword == "portgroup_max_ports")
            number(word(1), "a count", 0, UINT32_MAX);  // it raises a limit that Weft does not have
        else
            throw Mistake{fmt::format("\"{}\" is not a keyword", abridged(words_[0])),
                          "Use torus, mesh, xp_link to zm_link, x_dateline to z_dateline, next_seed, port_order, "
                          "portgroup_max_ports or max_changes."};
    }

    void finish() {
        line = {};
        if (layout.axes.empty()) throw Mistake{"it gives no shape", shape_advice};
        close_seed();
        if (layout.seeds.empty()) throw Mistake{"it gives no seed", link_advice};
    }

private:
    [[nodiscard]] std::string_view word(std::size_t index) const { return index < words_.size() ? words_[index] : ""; }

    std::uint64_t number(std::string_view text, std::string_view what, std::uint64_t least, std::uint64_t most) {
        const std::optional<std::uint64_t> value = parse_number(text);
        if (value && *value >= least && *value <= most) return *value;
        throw Mistake{text.empty() ? fmt::format("{} lacks {}", words_[0], what)
                                   : fmt::format("\"{}\" is not {}", abridged(text), what),
                      most == UINT64_MAX ? link_advice : fmt::format("Give a number from {} to {}.", least, most)};
    }

    void read_shape(bool is_torus) {
        if (!layout.axes.empty()) throw Mistake{"the shape is given twice", "Keep one such line."};
        std::size_t switches = 1;
        for (std::size_t axis = 0; axis < axis_names.size(); ++axis) {
            std::string radix = lower_case(word(axis + 1));
            bool wraps = is_torus;
            if (radix.size() > 1 && (radix.back() == 'm' || radix.back() == 't')) {
                wraps = radix.back() == 't';
                radix.pop_back();
            }
            const auto size =
                number(radix, fmt::format("a size for {}", axis_names[axis]), 1, most_switches / switches);
            layout.axes.push_back({static_cast<int>(size), wraps && size > 2});
            switches *= size;
        }
    }

    TorusSeed& seed() {
        if (!std::exchange(in_seed_, true)) layout.seeds.push_back({.line = line.number});
        return layout.seeds.back();
    }

    void read_link(Heading heading) {
        const Guid from{number(word(1), "a GUID", 1, UINT64_MAX)}, to{number(word(2), "a second GUID", 1, UINT64_MAX)};
        const int size = layout.axes[heading.axis].size;
        if (size == 1)
            throw Mistake{fmt::format("the {} axis has size 1, and so no links", axis_names[heading.axis]),
                          "Correct the axis or the shape."};
        if (to == from) throw Mistake{"this link ends where it starts", link_advice};
        TorusSeed& current = seed();
        if (current.origin && current.origin != from)
            throw Mistake{fmt::format("this link starts at {}, but the seed's others at {}", from, current.origin),
                          "Start all links of a seed at one switch, or put next_seed before this line."};
        current.origin = from;
        for (const auto& [known, guid] : current.neighbours) {
            const bool same_place = known.axis == heading.axis && (known.sign == heading.sign || size == 2);
            if (same_place && guid == to) return;
            if (same_place || guid == to)
                throw Mistake{"this link contradicts an earlier one of its seed", "Give each neighbour one direction."};
        }
        current.neighbours.emplace_back(heading, to);
    }

    int read_dateline() {
        std::string_view text = word(1);
        const bool negative = text.starts_with('-');
        if (negative || text.starts_with('+')) text.remove_prefix(1);
        return static_cast<int>(number(text, "a distance", 0, most_switches)) * (negative ? -1 : 1);
    }

    void read_port_order() {
        layout.port_order.clear();
        // Whatever follows the numbers is a remark.
        for (std::size_t index = 1; index == 1 || parse_number(word(index)); ++index) {
            const PortNum port{number(word(index), "a port", 0, no_port.value() - 1)};
            if (std::ranges::count(layout.port_order, port) == 0) layout.port_order.push_back(port);
        }
    }

    void close_seed() {
        if (!std::exchange(in_seed_, false)) return;
        const TorusSeed& last = layout.seeds.back();
        for (std::size_t axis = 0; axis < layout.axes.size(); ++axis) {
            const auto links = std::ranges::count(last.neighbours, axis, [](auto link) { return link.first.axis; });
            // The cabling cannot tell a ring of 4 from a square.
            const bool needs_both = layout.axes[axis] == Axis{4, true};
            if (layout.axes[axis].size == 1 || links > (needs_both ? 1 : 0)) continue;
            line = {last.line};
            throw Mistake{fmt::format("this seed needs {0}p_link {1} {0}m_link{2}", axis_names[axis],
                                      needs_both ? "and" : "or", needs_both ? ", since that axis is a ring of 4" : ""),
                          link_advice};
        }
    }

    std::string plain_;
    std::vector<std::string_view> words_;
    bool in_seed_ = false;
};

}  // namespace

bool TorusSeed::operator==(const TorusSeed& other) const {
    return origin == other.origin && datelines == other.datelines &&
           std::ranges::is_permutation(neighbours, other.neighbours);
}

bool TorusLayout::operator==(const TorusLayout& other) const {
    return axes == other.axes && seeds == other.seeds && port_order == other.port_order;
}

Result<TorusLayout> read_torus_layout(std::string_view text, const std::string& file) {
    TorusLayoutReader reader;
    reader.layout.file = file;
    try {
        for (const Line& line : lines(text)) reader.read(line);
        reader.finish();
    } catch (const Mistake& mistake) {
        // Until a shape has been read, this may be the wrong file altogether and hold secrets. So its line is not
        // quoted.
        const std::string shown(reader.layout.axes.empty() ? "" : reader.line.text);
        return Diagnostic{"E3510",
                          fmt::format("cannot use the torus layout: {}.", mistake.cause),
                          mistake.remedy,
                          {.file = file, .line = reader.line.number, .text = shown}};
    }
    return std::move(reader.layout);
}

}  // namespace weft
