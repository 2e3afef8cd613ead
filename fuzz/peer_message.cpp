// Whatever a peer sends, a manager refuses it or takes it in, and can pass on what it then holds.
#include <cstdlib>

#include "replica/exchange.hpp"

using namespace weft;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    EventLoop loop(EventLoop::Time::simulated);
    const Log quiet([](Severity, std::string_view) {});
    Storage storage;
    store::EventLog events;
    IntentKeeper intent(std::make_shared<const Config>(), storage, [] {});
    intent.share_policy(Guid{1});
    replica::Mirrors mirrors(storage, &events);
    replica::Exchange exchange(loop, storage, mirrors, {intent, Guid{1}, [] { return Peers::Standing{}; }}, quiet);

    // Input that is no message still reaches each topic's reader, as the value of a record.
    auto decoded = replica::decode(bytes);
    replica::Message message = decoded ? *std::move(decoded) : replica::Message{{.run = 1, .port = Guid{2}}};
    if (message.updates.empty())
        for (const store::Topic topic : store::all_topics)
            message.updates.push_back({topic, 0, 2, {{1, 2}}, {{{"in force", std::string(bytes)}, {1, 2}}}});
    message.sender.leads = true;
    message.sender.subnet_prefix = default_subnet_prefix;
    message.receipt.run = storage.journal().run();
    message.receipt.is_on_same_fabric = true;
    const auto taken = exchange.take(std::move(message), true);
    std::ignore = mirrors.take_registrations();
    if (taken && !replica::decode(encode(exchange.message_for(&taken->from, true, true)))) std::abort();
    return 0;
}
