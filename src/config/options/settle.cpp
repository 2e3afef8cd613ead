#include "config/options/settle.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"
#include "config/options/congestion_values.hpp"
#include "config/options/listen_address.hpp"
#include "routing/engines.hpp"

namespace weft {
namespace {

// The engines of NVIDIA's manager, and the static routing that each builds on.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> foreign_engines{{
    {"ar_updn", "updn"},
    {"ar_ftree", "ftree"},
    {"ar_minhop", "minhop"},
    {"ar_dor", "dor"},
    {"ar_torus", "torus-2QoS"},
    {"pqft", "ftree"},
    {"dfp", "auto"},
    {"dfp2", "auto"},
    {"kdor-hc", "auto"},
    {"chain", "auto"},
}};

// With this for a key, NVIDIA's manager makes up a random one.
constexpr std::uint64_t asks_for_random_key = UINT64_MAX;

Place line_only(const Place& place) { return {place.file, place.line}; }

// Per-port M_Keys are no use if a port shows its key to anyone, so raise the protection level, as NVIDIA's manager
// does.
void settle_port_keys(Config& config, Places& places, Diagnostics& found) {
    if (!config.m_key_per_port) return;
    const Place place = line_only(places["m_key_per_port"]);
    if (config.m_key == 0 || config.m_key == asks_for_random_key) {
        found.push_back({"E5043", "m_key_per_port derives each port's key from m_key, which holds no secret.",
                         "Set m_key to a random 64-bit number, the same for every manager of the fabric.", place});
    } else if (config.m_key_protection < 2) {
        config.m_key_protection = 2;
        found.push_back(
            {"W5044", "m_key_per_port raises m_key_protection_level to 2, so tools need a port's key to read it.",
             "Write m_key_protection_level 2, and set m_key_lease_period so that a lost key can be recovered.", place});
    }
}

void report_weak_keys(const Config& config, Places& places, Diagnostics& found) {
    for (const auto& [name, key] : {std::pair{"m_key", config.m_key_per_port ? 0 : config.m_key},
                                    {"sm_key", config.sm_key},
                                    {"sa_key", config.sa_key}})
        if (key == asks_for_random_key)
            found.push_back(
                {"W5045",
                 fmt::format("{} has the value that asks NVIDIA's manager for a random key. Weft uses it as it "
                             "is, so it is no secret.",
                             name),
                 "Write a random 64-bit number, the same for every manager of the fabric.", line_only(places[name])});
    if (config.m_key == 0 && config.m_key_protection > 0 && !config.m_key_per_port)
        found.push_back(
            {"W5046", "m_key_protection_level protects nothing while m_key is 0.",
             "To protect the ports, set m_key to a random 64-bit number, the same for every manager of the fabric.",
             line_only(places["m_key_protection_level"])});
}

// A port drops its M_Key protection when the lease runs out, and sweeps are what renews it. So sweep more often than
// that.
void settle_lease(Config& config, Places& places, Diagnostics& found) {
    const std::chrono::seconds lease(config.m_key_lease_seconds);
    if (config.m_key == 0 || lease == 0s || (config.sweep_interval > 0s && config.sweep_interval < lease)) return;
    config.sweep_interval = std::max(lease / 2, 1s);
    found.push_back({"W5038",
                     fmt::format("sweeps must come within the M_Key lease, so they come every {} s.",
                                 config.sweep_interval.count()),
                     "Raise m_key_lease_period, or lower sweep_interval.", places["m_key_lease_period"]});
}

// Says at the start what clients beyond loopback will be refused, since nothing else would until one is.
void report_closed_api(const ApiOptions& api, Places& places, Diagnostics& found) {
    const auto address = parse_listen_address(api.listen);
    if (!address || is_loopback(address->host)) return;
    const Place place = line_only(places["api_listen"]);
    if (api.token_file.empty() && !api.open_reads)
        found.push_back(
            {"W8028", "there is no token, so beyond loopback the API and the web page refuse all but /metrics.",
             "For more, give --token_file and --tls_certificate, or --open_reads to let anyone read.", place});
    if (!api.token_file.empty() && api.certificate_file.empty() && !api.trusted_network)
        found.push_back({"W8029",
                         fmt::format("without TLS no token is taken beyond loopback, so there the API refuses {}.",
                                     api.open_reads ? "every action" : "all but /metrics"),
                         "Give --tls_certificate, or --trusted_network if nobody else can listen on that network.",
                         place});
}

void check_peers(const ApiOptions& api, Places& places, Diagnostics& found) {
    if (!api.peers.empty() && (api.listen.empty() || api.token_file.empty()))
        found.push_back({"E5060", "a manager with a peer needs --listen and --token_file.",
                         "Give each manager both, with the same token, and name the others with --peer.",
                         line_only(places["api_peer"])});
}

// The setting that this one needs in order to have an effect, if that is off. Otherwise empty.
std::string_view missing_prerequisite(const Option& option, const Config& config) {
    const std::string& key = option.key;
    if (key.starts_with("qos_") && !config.routing.qos) return "-Q";
    if (key.starts_with("api_") && !key.starts_with("api_socket") && config.api.listen.empty()) return "--listen";
    if (key == "api_peer_ca_file" && config.api.peers.empty()) return "--peer";
    if (key == "api_tls_key" && config.api.certificate_file.empty()) return "--tls_certificate";
    if (key == "api_trusted_network" && config.api.token_file.empty()) return "--token_file";
    if (key == "api_socket_group" && config.api.socket == "off") return "--socket";
    // Only Weft's own perfmgr keys: OpenSM's appear in every file that it writes, so they show no intent.
    if (key.starts_with("perfmgr_") && option.help.ends_with("Not in OpenSM.") && !config.performance.enabled)
        return "--perfmgr";
    if (key.starts_with("cc_") && !config.congestion.enabled) return "--congestion_control";
    if (key == "guid_routing_order_no_scatter" && config.routing.scatter_seed == 0) return "--scatter-ports";
    if (key == "torus_config" && std::ranges::count(config.routing.engines, "torus-2QoS") == 0) return "-R torus-2QoS";
    if (key == "allowed_sm_guids" && config.ignore_other_managers) return "ignore_other_sm FALSE";
    return {};
}

// Whether this is only the default path that `opensm -c` writes into every options file, and so no choice of the
// operator's.
bool is_stock_path(const Option& option, const Places& places) {
    const std::string path = option.value.get();
    const auto place = places.find(option.key);
    return place != places.end() && !place->second.file.empty() &&
           (path == value::none || path.ends_with("/qos-policy.conf") || path.ends_with("/torus-2QoS.conf")) &&
           (option.key == "qos_policy_file" || option.key == "torus_config");
}

void report_unused_settings(const Config& config, std::span<const Option> table, const Places& places,
                            Diagnostics& found) {
    Loaded defaults;
    const std::vector<Option> default_table = option_table(defaults);
    std::vector<std::string> names;
    for (const Option& option : table) {
        const std::string_view needed = missing_prerequisite(option, config);
        if ((option.effect != Effect::absent && needed.empty()) || is_stock_path(option, places)) continue;
        if (!value::same(option.value.get(), std::ranges::find(default_table, option.key, &Option::key)->value.get()))
            names.push_back(needed.empty() ? option.key : fmt::format("{} (needs {})", option.key, needed));
    }
    if (!names.empty())
        found.push_back({"W5033", fmt::format("not in effect: {}.", fmt::join(names, ", ")),
                         "The comments that `weftd -c FILE` writes say why. Remove them to end this warning."});
}

}  // namespace

Diagnostics settle_options(Config& config, std::span<const Option> table, Places places) {
    Diagnostics found;
    config.verbosity = std::bit_width(config.log_flags >> 2U & 0x0FU);
    config.max_operational_vls = std::min<std::uint8_t>(config.max_operational_vls, 5);
    if (config.never_enforce) config.enforcement = Enforcement::off;
    settle_port_keys(config, places, found);
    report_weak_keys(config, places, found);
    settle_lease(config, places, found);
    report_closed_api(config.api, places, found);
    check_peers(config.api, places, found);
    std::ranges::move(check_congestion_options(config.congestion, places), std::back_inserter(found));
    report_unused_settings(config, table, places, found);
    return found;
}

Diagnostics resolve_engines(RoutingOptions& routing, const Place& place, bool strict) {
    std::vector<std::string_view> names{"no_fallback"};
    for (const Engine& engine : engines()) names.push_back(engine.name);
    Diagnostics found;
    for (const std::string& name : std::exchange(routing.engines, {})) {
        const auto* foreign =
            std::ranges::find_if(foreign_engines, [&](auto& entry) { return equal_ignoring_case(name, entry.first); });
        const std::string cause = fmt::format("{} is not a routing engine.", cited(name));
        if (const Engine* engine = find_engine(foreign != foreign_engines.end() ? foreign->second : name))
            routing.engines.emplace_back(engine->name);
        else if (strict || likely_meant(name, names))
            found.push_back({"E5032", cause, suggestion(name, names), place});
        else
            found.push_back(
                {"W5047", cause, "The next in the list is tried, or else auto. " + suggestion(name, names), place});
        if (foreign != foreign_engines.end())
            found.push_back(
                {"W5031",
                 fmt::format("only NVIDIA's manager has the engine {}; {} is used.", foreign->first, foreign->second),
                 "Routes are static: switches will not adapt them to load.", place});
    }
    return found;
}

}  // namespace weft
