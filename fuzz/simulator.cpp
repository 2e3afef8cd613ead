// The simulator reads what other programs send, and its console. The first 256 bytes are a datagram; the rest is typed.
#include "base/text.hpp"
#include "sim/served/console.hpp"
#include "support/fabrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    static const Topology topology = test::generated("ring 3 1");
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology, {.keep_lids = true, .leftovers = true, .watchdog = true});
    const auto port = fabric.open_port({NodeId{0}, PortNum{1}});
    port->start([](const Incoming&) {});

    const wire::Bytes mad(data, std::min(size, wire::mad_size));
    for (const Line& line : lines({reinterpret_cast<const char*>(data) + mad.size(), size - mad.size()}))
        static_cast<void>(sim::run_command(fabric, line.text));
    for (const Address& to : {directed_address, Address{.lid = Lid{1}}, Address{.lid = Lid{1}, .queue_pair = 1}}) {
        port->send(to, mad, {10ms, 1});
        loop.run_for(50ms);
    }
    return 0;
}
