// The settings in force, and the fabric with its routing options and LFTs, from which `weft plan` starts.
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "config/options/option_table.hpp"
#include "fabric/fabric_file.hpp"

namespace weft::api {
namespace {

// Calls `visit` with each row of the option table, bound to these settings, and whether it has its default.
void for_each_setting(const Config& config, const std::function<void(const Option&, bool)>& visit) {
    Loaded loaded{.config = config}, defaults;
    const std::vector<Option> table = option_table(loaded), default_table = option_table(defaults);
    for (std::size_t row = 0; row < table.size(); ++row)
        if (!table[row].key.empty()) visit(table[row], table[row].value.get() == default_table[row].value.get());
}

}  // namespace

Response get_config(const Call& call) {
    std::string text = "# The settings in force. Keys are left out.\n";
    for_each_setting(*call.status().config, [&](const Option& option, bool /*is_default*/) {
        const std::string setting = option.value.secret ? "" : printable(option.value.get());
        if (option.value.secret)
            text += fmt::format("#{} is not shown\n", option.key);
        else
            text +=
                fmt::format("{0} {2}{1}{2}\n", option.key, setting, setting.find('#') == std::string::npos ? "" : "\"");
    });
    return {.content_type = plain_text, .body = text};
}

Response get_routing(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    Json flags = Json::array(), held_out = Json::array();
    for_each_setting(*view->snapshot.config, [&](const Option& option, bool is_default) {
        if (option.topic != routing_topic || is_default || option.effect != Effect::live) return;
        flags.push_back(printable(
            fmt::format("--{}{}", option.long_flags.front(), option.argument.empty() ? "" : "=" + option.value.get())));
    });
    for (const Cable& cable : view->cables(view->nodes()))
        if (topology[cable.from].held_out) held_out.push_back(end_json(*view, cable.from));

    const auto lft = [view](std::size_t at) {
        const Lft& routes = view->snapshot.routes->tables[SwitchId{at}];
        std::string ports;
        for (std::size_t block = 0; block < routes.block_count(); ++block)
            ports.append(reinterpret_cast<const char*>(routes.view(block).data()), Lft::block_size);
        return Json{{"guid", to_string(view->topology.node_of(SwitchId{at}).guid)},
                    {"ports", absl::BytesToHexString(ports)}};
    };
    const auto text = std::make_shared<const std::string>(write_fabric(topology));
    const std::vector<absl::string_view> records = absl::StrSplit(*text, "\n\n", absl::SkipEmpty());
    const auto record = [text, records](std::size_t at) { return Json(std::string(records[at]) + "\n\n"); };
    const std::size_t tables = std::min(view->snapshot.routes->tables.size(), topology.switches().size());
    return answer_with({{"flags", flags}, {"held_out", held_out}},
                       {{"fabric", records.size(), record}, {"tables", tables, lft}});
}

}  // namespace weft::api
