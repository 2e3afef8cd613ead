// The stored picture of the fabric. The input is taken for a record as it is. It also says how to alter a true picture
// behind its checksums, and a manager then starts from that.
#include "sm/warm/picture.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include "daemon/daemon.hpp"
#include "sim/fabric.hpp"
#include "support/fabrics.hpp"

namespace {

using namespace weft;

void manage(EventLoop& loop, sim::Fabric& fabric, Storage& storage) {
    Config config;
    config.routing.qos = true;
    config.routing.engines = {"lash"};
    const Log log([](Severity, std::string_view) {});
    const auto port = fabric.open_port(test::port_named(fabric.topology(), "node00000", 1));
    Daemon daemon(Loops::all_on(loop), *port, storage, std::make_shared<const Config>(config), log, [](bool) {});
    if (!daemon.start()) std::abort();
    loop.run_for(200ms);
    if (!daemon.manager().status().subnet_is_up) std::abort();
}

void alter(store::Record& record, FuzzedDataProvider& input) {
    std::string bytes = sm::decompressed(record.value).value();
    const auto at = input.ConsumeIntegralInRange<std::size_t>(0, bytes.size());
    const auto erased = input.ConsumeIntegralInRange<std::size_t>(0, 8);
    bytes.replace(at, erased, input.ConsumeBytesAsString(input.ConsumeBool() ? erased : 1));
    record.value = sm::compressed(bytes);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    sm::PictureDecoder decoder;
    decoder.add({"0x1", std::string(data, data + size)});
    if (decoder.finish()) std::abort();  // it has no summary

    static const Topology topology = test::generated("ring 5 1");
    EventLoop loop(EventLoop::Time::simulated);
    sim::Fabric fabric(loop, topology);
    Storage storage;
    manage(loop, fabric, storage);

    std::vector<store::Record> records = storage.journal().read(store::Topic::fabric);
    FuzzedDataProvider input(data, std::min<std::size_t>(size, 64));
    while (input.remaining_bytes() > 0)
        alter(records[input.ConsumeIntegralInRange<std::size_t>(0, records.size() - 1)], input);
    storage.journal().replace(store::Topic::fabric, records);
    manage(loop, fabric, storage);
    return 0;
}
