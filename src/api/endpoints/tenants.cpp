// POST and DELETE under /v1/partitions: the partitions that are made at run time.
#include "api/endpoints/tenants.hpp"

#include "api/endpoints/action.hpp"
#include "api/endpoints/member_names.hpp"
#include "base/text.hpp"
#include "sa/administrator.hpp"

namespace weft::api {
namespace {

Refused contradiction(std::string_view what) {
    return {400, {"E8448", fmt::format("the request {}.", what), "Say one thing about each port."}};
}

TenantRequest request_about(const Call& call, TenantRequest::Verb verb) {
    TenantRequest request{.verb = verb, .is_dry_run = call.flag("dry_run").value_or(false)};
    if (!call.has("partition")) return request;
    const std::string text = call.text("partition");
    if (parse_number(text))
        request.pkey = tenant_key(text);
    else
        request.name = text;
    return request;
}

void read_ipoib_settings(const Body& body, TenantRequest& request) {
    request.has_ipoib = body.flag("ipoib");
    if (const auto bytes = body.text("mtu")) {
        for (std::uint8_t code = 1; is_valid(Mtu{code}); ++code)
            if (parse_number(*bytes) == bytes_of(Mtu{code})) request.mtu = Mtu{code};
        if (!request.mtu) throw Body::wrong("mtu", "256, 512, 1024, 2048 or 4096");
    }
    if (const auto rate = body.text("rate")) {
        const std::uint64_t code = parse_number(*rate).value_or(0);
        if (!is_rate_code(code)) throw Body::wrong("rate", "a code from 2 to 25: 3 is 10 Gb/s, 16 is 100, 21 is 400");
        request.rate_code = static_cast<std::uint8_t>(code);
    }
}

// As in the partitions file, a name may end in =full or =limited.
void read_new_members(const Topology& topology, std::vector<std::string> names, TenantRole usual,
                      TenantRequest& request) {
    std::vector<TenantRole> roles(names.size(), usual);
    for (std::size_t at = 0; at < names.size(); ++at) {
        const std::size_t sign = names[at].rfind('=');
        const std::string word = sign == std::string::npos ? "" : lower_case(trimmed(names[at].substr(sign + 1)));
        if (word != "full" && word != "limited") continue;
        roles[at].is_full = word == "full";
        names[at].resize(sign);
    }
    const auto ports = ports_named(topology, names, Namesakes::are_refused);
    for (std::size_t at = 0; at < names.size(); ++at)
        for (const Guid port : ports[at])
            if (request.added.try_emplace(port, roles[at]).first->second != roles[at])
                throw contradiction(fmt::format("makes {} a full and a limited member", port));
}

void read_members(const Topology& topology, const Body& body, TenantRequest& request) {
    const auto all = body.list("members"), added = body.list("add"), removed = body.list("remove");
    if (all && (added || removed)) throw contradiction("lists all members, and also some to add or remove");
    const TenantRole usual = role_in(body);
    if (!all && !added && usual != TenantRole{})
        throw Body::wrong("members", "the ports that membership and index0 are for");
    request.replaces_members = all.has_value();
    if (all || added) read_new_members(topology, all ? *all : *added, usual, request);
    if (!removed) return;
    for (const std::vector<Guid>& ports : ports_named(topology, *removed, Namesakes::count))
        for (const Guid port : ports) {
            if (request.added.contains(port)) throw contradiction(fmt::format("adds and removes {}", port));
            request.removed.insert(port);
        }
}

// Completes "Asked by ... to". The manager logs who gains and loses.
std::string wish_in(const TenantRequest& request) {
    using enum TenantRequest::Verb;
    return fmt::format("{}{} partition {}", request.is_dry_run ? "show what it would do to " : "",
                       request.verb == create  ? "make"
                       : request.verb == erase ? "delete"
                                               : "change",
                       request.name.empty() ? to_string(request.pkey) : abridged(request.name));
}

// Hosts' own groups may have taken the last MLID, which only the SA knows.
void await_broadcast_group(const Call& call, const TenantEffect& effect) {
    const auto ask = [&](const auto& give) { call.sources.administrator.find_group(broadcast_gid(effect.pkey), give); };
    if (call.await<bool>(ask)) return;
    // Another request may have ended the group since.
    const ManagerStatus status = call.status();
    const Tenant* now = tenants_of(*status.config).find(effect.pkey);
    if (now == nullptr || !now->has_broadcast_group() || status.state != wire::SmState::master) return;
    throw Refused{
        409,
        {"E8412",
         fmt::format("the members have their keys, but no MLID is free for the broadcast group of {}.", effect.name),
         "The order stands, and IPoIB follows once one is free. `weft groups` lists what takes them."}};
}

Json member_change_json(const View& view, const MemberChange& change) {
    const auto membership = [](const std::optional<TenantRole>& role) {
        return !role ? "none" : role->is_full ? "full" : "limited";
    };
    const sa::AnyPort port = view.port_with(change.port);
    Json object = member_json(view, port, change.port);
    object.update({{"present", view.is_present(port)},
                   {"before", membership(change.before)},
                   {"after", membership(change.after)},
                   {"index0", change.after && change.after->at_index_zero}});
    return object;
}

}  // namespace

Pkey tenant_key(std::string_view text) {
    const std::uint64_t number = parse_number(text).value_or(0);
    if (number <= 0xFFFF && Pkey{number}.is_valid()) return Pkey{number}.limited();
    throw Refused{400,
                  {"E8443", fmt::format("\"{}\" is not a P_Key.", abridged(text)), "Give one from 0x0001 to 0x7ffe."}};
}

std::string tenant_name(const std::string& text) {
    if (is_tenant_name(text)) return text;
    throw Refused{400,
                  {"E8445", fmt::format("a tenant cannot be named \"{}\".", abridged(text)),
                   fmt::format("Begin with a letter, and use at most {} letters, digits, dots, dashes and underscores.",
                               longest_tenant_name)}};
}

TenantRole role_in(const Body& body) {
    const std::string membership = lower_case(body.text("membership").value_or("full"));
    if (membership != "full" && membership != "limited") throw Body::wrong("membership", "full or limited");
    return {membership == "full", body.flag("index0").value_or(false)};
}

Response order_tenant(const Call& call, const std::shared_ptr<const View>& view, TenantRequest request) {
    request.caller = call.request.caller;
    Action action(call, wish_in(request));
    const auto effect = std::make_shared<TenantEffect>();
    try {
        action.order([&](ManagerControl& manager, const OrderCompletion& done) {
            manager.order_tenant(request, [effect, done](OrderOutcome outcome, TenantEffect told) {
                *effect = std::move(told);
                done(std::move(outcome));
            });
        });
    } catch (Refused& refused) {
        if (refused.error.code == no_such_tenant_code) refused.status = 404;
        throw;
    }
    const bool needs_group = effect->has_broadcast_group && (!request.added.empty() || request.has_ipoib == true);
    if (needs_group && !request.is_dry_run) await_broadcast_group(call, *effect);
    const auto convert = [view](const MemberChange& change) { return member_change_json(*view, change); };
    return action.done(
        fmt::format("{}Partition {}.", request.is_dry_run ? "A dry run, which changed nothing. " : "", effect->summary),
        {long_array("changes", effect->members, convert)},
        {{"dry_run", request.is_dry_run}, {"name", effect->name}, {"pkey", to_string(effect->pkey)}});
}

Response post_partitions(const Call& call) {
    const Body body(call.request.body, "name pkey members membership index0 ipoib mtu rate");
    TenantRequest request = request_about(call, TenantRequest::Verb::create);
    if (const auto name = body.text("name")) request.name = tenant_name(*name);
    if (const auto key = body.text("pkey")) request.pkey = tenant_key(*key);
    if (request.name.empty() && !request.pkey.is_valid()) throw Body::wrong("name", "a name, a pkey or both");
    read_ipoib_settings(body, request);
    const auto view = call.view();
    read_members(view->topology, body, request);
    return order_tenant(call, view, std::move(request));
}

Response post_partition(const Call& call) {
    const Body body(call.request.body, "add remove members membership index0 ipoib mtu rate");
    TenantRequest request = request_about(call, TenantRequest::Verb::change);
    read_ipoib_settings(body, request);
    const auto view = call.view();
    read_members(view->topology, body, request);
    return order_tenant(call, view, std::move(request));
}

Response delete_partition(const Call& call) {
    return order_tenant(call, call.view(), request_about(call, TenantRequest::Verb::erase));
}

}  // namespace weft::api
