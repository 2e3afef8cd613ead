#include "congestion/visit.hpp"

namespace weft::congestion {
namespace {

using Kind = VisitResult::Kind;

constexpr const char* check_values = "Compare the cc_ settings with what `ibccquery` shows that it supports and holds.";

bool is_unsupported(const Failure& failure) {
    using enum wire::Status;
    return failure.status == bad_version || failure.status == unsupported_method ||
           failure.status == unsupported_attribute;
}

VisitResult failed_request(const Failure& failure, std::string_view request) {
    return {
        Kind::failed, fmt::format("{} when asked to {}", failure, request),
        failure.kind == Failure::Kind::refusal ? check_values : "Check the device and the cables on the way to it."};
}

// An agent drops a request that has the wrong CC_Key, so silence does not show that the class is missing.
VisitResult failed_first_request(const Failure& failure, std::string_view attribute) {
    if (is_unsupported(failure)) return {Kind::without_class};
    if (failure.kind != Failure::Kind::silence) return failed_request(failure, fmt::format("show {}", attribute));
    return {Kind::silent, "does not answer congestion control MADs",
            "If it is up, it holds another CC_Key than cc_key, or ignores the class. Try `ibccquery CI` on its LID."};
}

VisitResult failed_set(const Failure& failure, std::string_view attribute) {
    if (failure.kind != Failure::Kind::silence) return failed_request(failure, fmt::format("set {}", attribute));
    return {Kind::failed, fmt::format("shows {}, but ignores a Set, as it would with another CC_Key", attribute),
            "Give cc_key the key that it holds. A restart of the device clears its key."};
}

// `context` is what holds() needs besides the two values.
template <class Attribute, class... Context>
Task<VisitResult> reconcile(RequestEngine& engine, const Destination& to, const Attribute& wanted,
                            std::uint32_t modifier, Context... context) {
    const CcReply before = co_await CcRequest(engine, to, Attribute::id, modifier);
    // A switch is asked nothing before its one attribute.
    if (!before.is_good() && std::same_as<Attribute, wire::SwitchCongestionSetting>)
        co_return failed_first_request(before.failure, Attribute::name);
    if (!before.is_good()) co_return failed_request(before.failure, fmt::format("show {}", Attribute::name));
    if (holds(wire::decode<Attribute>(before.payload), wanted, context...)) co_return VisitResult{Kind::held};

    Payload payload{};
    wire::encode(wanted, payload);
    const CcReply set = co_await CcRequest(engine, to, Attribute::id, modifier, &payload);
    // Some agents answer any Get, and a switch then shows only now that it lacks the class. An adapter that gets this
    // far has shown a table, and may be half written.
    if (std::same_as<Attribute, wire::SwitchCongestionSetting> && is_unsupported(set.failure))
        co_return VisitResult{Kind::without_class};
    if (!set.is_good()) co_return failed_set(set.failure, Attribute::name);

    // The reply to a Set may only echo the request.
    const CcReply after = co_await CcRequest(engine, to, Attribute::id, modifier);
    if (!after.is_good()) co_return failed_request(after.failure, fmt::format("show {}", Attribute::name));
    if (holds(wire::decode<Attribute>(after.payload), wanted, context...)) co_return VisitResult{Kind::written};
    co_return VisitResult{Kind::failed, fmt::format("acknowledges {}, but does not keep it", Attribute::name),
                          check_values};
}

}  // namespace

Task<VisitResult> visit_switch(RequestEngine& engine, Destination to, const Attributes& wanted, std::size_t ports) {
    co_return co_await reconcile(engine, to, wanted.switch_setting, 0, ports);
}

Task<VisitResult> visit_adapter(RequestEngine& engine, Destination to, const Attributes& wanted) {
    const CcReply info = co_await CcRequest(engine, to, wire::CongestionInfo::id, 0);
    if (!info.is_good()) co_return failed_first_request(info.failure, wire::CongestionInfo::name);
    const std::size_t blocks = wire::decode<wire::CongestionInfo>(info.payload).table_blocks;
    if (blocks == 0) co_return VisitResult{Kind::without_class};
    // Nothing is written then, since the settings index the table.
    if (blocks < wanted.table.size())
        co_return VisitResult{Kind::failed,
                              fmt::format("has room for only {} entries of cc_cct", blocks * wire::CctBlock::size),
                              "Shorten cc_cct, and reload."};

    VisitResult result = co_await reconcile(engine, to, wanted.adapter_setting, 0);
    for (std::uint32_t block = 0; block < wanted.table.size() && result.is_in_force(); ++block) {
        VisitResult next = co_await reconcile(engine, to, wanted.table[block], block, block);
        if (next.kind != Kind::held) result = std::move(next);
    }
    co_return result;
}

}  // namespace weft::congestion
