#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "snapshot/demands.hpp"
#include "snapshot/snapshot.hpp"
#include "store/registrations.hpp"
#include "transport/transport.hpp"
#include "wire/notice.hpp"

namespace weft::sa {

// Requests since the start, by their fate.
struct Statistics {
    std::uint64_t answered = 0;  // with status 0
    std::uint64_t refused = 0;   // with another status
    std::uint64_t repeated = 0;  // seen before, and not acted on again
    // These got no answer.
    std::uint64_t malformed = 0;
    std::uint64_t wrong_key = 0;
    std::uint64_t unknown_source = 0;
    std::uint64_t overflowed = 0;

    // Paths whose MTU and rate were not plain from their ends, so that the forwarding tables were followed.
    std::uint64_t routes_followed = 0;
};

// Subnet administration: answers the hosts' queries from the latest Snapshot, and keeps what they register.
// All its work is done on its loop's thread, and every member function is for any thread. Destroy it with that loop at
// rest and the transport stopped.
class Administrator {
public:
    // `demand` is called on the loop's thread. Without a store, registrations end with the process.
    Administrator(EventLoop& loop, Transport& transport, const Log& log, std::function<void(Demand)> demand,
                  store::RegistrationStore* store = nullptr);
    Administrator(const Administrator&) = delete;
    Administrator& operator=(const Administrator&) = delete;
    ~Administrator();

    // A datagram of the administration class: a request, the response to a Report, or a send that timed out.
    void receive(const Incoming& incoming);
    // Null while this manager is not the master; requests then get no answer.
    void publish(std::shared_ptr<const Snapshot> snapshot);
    // A device's trap, for the hosts that subscribed to it.
    void forward(const wire::Notice& notice);

    // Calls `reader` soon, on the loop's thread, with all that is registered.
    void read_registrations(std::function<void(store::Registrations)> reader);
    [[nodiscard]] Statistics statistics() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft::sa
