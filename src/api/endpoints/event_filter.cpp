#include "api/endpoints/event_filter.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/host_list.hpp"
#include "fabric/lookup.hpp"
#include "store/event_log.hpp"

namespace weft::api {
namespace {

using store::Event;

constexpr std::size_t most_phrases = 256;

bool is_name_letter(char letter) {
    return absl::ascii_isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
}

bool has_whole_phrase(std::string_view text, std::string_view phrase) {
    for (std::size_t at = text.find(phrase); at != std::string_view::npos; at = text.find(phrase, at + 1)) {
        const std::size_t end = at + phrase.size();
        if ((at == 0 || !is_name_letter(text[at - 1])) &&
            (end == text.size() || text[end] == '.' || !is_name_letter(text[end])))
            return true;
    }
    return false;
}

// Null on a standby, and on a manager that does not answer: their events are wanted all the more.
std::shared_ptr<const Snapshot> snapshot_if_any(const Call& call) try {
    return call.status().snapshot;
} catch (const Refused&) {
    return nullptr;
}

std::vector<std::string> codes_in(const std::string& list) {
    std::vector<std::string_view> given = words(list, ", ");
    if (given.empty()) given.emplace_back();
    std::vector<std::string> codes;
    for (const std::string_view code : given) {
        const std::string_view digits = code.substr(code.find_first_of("IWEFiwef") == 0 ? 1 : 0);
        if (digits.size() != 4 || !std::ranges::all_of(digits, absl::ascii_isdigit))
            throw Refused{
                400,
                {"E8341", fmt::format("\"{}\" is not the code of a message.", abridged(code)),
                 "Write a letter and four digits, as `weft events` shows them, with commas between several."}};
        codes.push_back(absl::AsciiStrToUpper(std::string(code)));
    }
    return codes;
}

}  // namespace

SoughtNodes::SoughtNodes(const Call& call) {
    const std::string text(trimmed(call.text("node")));
    const auto listed = expand_host_list(text, ",");
    // A description may hold commas and brackets, so the whole text is a name too.
    std::vector<std::string> names = listed ? *listed : std::vector<std::string>{};
    if (names.size() == 1 || !listed) names.push_back(text);
    for (const std::string& name : names) add_name(name);
    add_name(text);

    const auto snapshot = snapshot_if_any(call);
    if (snapshot && add_from(*snapshot->topology, names)) return;
    if (!call.sources.events.since(0, std::bind_front(&SoughtNodes::are_in, this), 1).empty()) return;
    if (!listed) throw Refused{400, listed.error()};
    if (snapshot || text.empty())
        throw Refused{404,
                      {"E8342", fmt::format("neither the fabric nor any event has a node \"{}\".", abridged(text)),
                       "Give the whole name of a switch or a host, a host list, or a GUID."}};
}

void SoughtNodes::add_name(std::string_view name) {
    // "leaf (0x0002c90300001234)" is how one of several with that description is printed.
    for (const std::string_view part : {name, split_off_remark(name).remark})
        if (const Guid guid = parse_guid(trimmed(part))) {
            guids_.insert(guid);
            names_.insert(to_string(guid));
        }
    const std::string plain = folded(trimmed(name));
    if (plain.empty() || !names_.insert(plain).second) return;
    if (!std::ranges::all_of(plain, is_name_letter) && phrases_.size() < most_phrases) phrases_.push_back(plain);
}

// By GUID, a node is also found under the descriptions that it had before. Returns whether any is on the fabric.
bool SoughtNodes::add_from(const Topology& topology, const std::vector<std::string>& names) {
    const NodeNames index(topology);
    bool is_known = false;
    for (const std::string& name : names) {
        std::vector<NodeId> nodes = index.called(trimmed(name));
        // That leaves a GUID, a LID or a port. To fail is slow, so it is not tried for each name of a long list.
        if (nodes.empty() && names.size() <= most_phrases)
            if (const auto ports = index.find_whole(name))
                for (const PortRef port : *ports) {
                    nodes.push_back(port.node);
                    add_name(topology.name(port.node));
                }
        for (const NodeId node : nodes) guids_.insert(topology[node].guid);
        is_known |= !nodes.empty();
    }
    return is_known;
}

// With or without its domain.
bool SoughtNodes::has_name(std::string_view name) const {
    const std::string plain = lower_case(name);
    return names_.contains(plain) || names_.contains(plain.substr(0, plain.find('.')));
}

bool SoughtNodes::are_named_in(std::string_view text) const {
    const std::string plain = lower_case(text);
    for (auto word = plain.begin(); (word = std::find_if(word, plain.end(), is_name_letter)) != plain.end();) {
        const auto end = std::find_if_not(word, plain.end(), is_name_letter);
        if (has_name({word, *(end - 1) == '.' ? end - 1 : end})) return true;
        word = end;
    }
    return std::ranges::any_of(phrases_, [&](const std::string& phrase) { return has_whole_phrase(plain, phrase); });
}

bool SoughtNodes::are_in(const Event& event) const {
    // Such are the lines that sum a pass up, and all that release 0.1.0 has stored.
    if (event.about.empty()) return are_named_in(event.text);
    return std::ranges::any_of(event.about, [this](const Mention& each) {
        return guids_.contains(each.node) || guids_.contains(each.port) || names_.contains(folded(each.description)) ||
               has_name(host_name_in(each.description)) || has_name(switch_name_in(each.description));
    });
}

EventFilter::EventFilter(const Call& call)
    : least_(static_cast<Severity>(1 + call.choice("severity", {"info", "warning", "error"}).value_or(0))),
      since_(call.time("since").value_or(Event::Time::min())),
      until_(call.time("until").value_or(Event::Time::max())) {
    if (since_ > until_)
        throw Refused{400,
                      {"E8343", "since is later than until, so no event can match.",
                       "A time of day means the last that has passed. Give it a date, or write today before it."}};
    if (call.has("code")) codes_ = codes_in(call.text("code"));
    if (call.has("node")) nodes_.emplace(call);
}

bool EventFilter::operator()(const Event& event) const {
    const auto has_code = [&](const std::string& code) { return event.code().ends_with(code); };
    return event.severity >= least_ && event.time >= since_ && event.first_time <= until_ &&
           (codes_.empty() || std::ranges::any_of(codes_, has_code)) && (!nodes_ || nodes_->are_in(event));
}

}  // namespace weft::api
