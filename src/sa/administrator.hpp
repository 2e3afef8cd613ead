// The SA (subnet administration), as a service: it answers the hosts' queries from the latest snapshot, and keeps what
// they register.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "snapshot/service.hpp"
#include "store/registrations.hpp"

namespace weft::sa {

// Requests since the start, by what became of them.
struct Statistics {
    std::uint64_t answered = 0;  // with status 0
    std::uint64_t refused = 0;   // with another status
    std::uint64_t repeated = 0;  // seen before, and not acted on again
    // These got no answer.
    std::uint64_t malformed = 0;
    std::uint64_t wrong_key = 0;
    std::uint64_t unknown_source = 0;
    std::uint64_t overflowed = 0;

    // Paths whose MTU and rate did not follow from their two ends, so that the LFTs had to be walked.
    std::uint64_t routes_followed = 0;
};

// All its work is done on its loop's thread, and every member function is for any thread.
class Administrator final : public Service {
public:
    // Without a store, registrations end with the process.
    explicit Administrator(const ServiceSetup& setup, store::RegistrationStore* store = nullptr);
    ~Administrator() override;

    // After null, requests get no answer.
    void publish(std::shared_ptr<const Snapshot> snapshot) override;
    [[nodiscard]] std::optional<wire::MadClass> mad_class() const override { return wire::MadClass::administration; }
    // A request, the response to a Report, or a send that timed out.
    void receive(const Incoming& incoming) override;
    // Reports the trap to the hosts that subscribed to it.
    void forward(const wire::Notice& notice) override;

    // Calls `reader` soon, on the loop's thread, with all that is registered.
    void read_registrations(std::function<void(store::Registrations)> reader);
    // The same, with whether the group exists under the snapshot that was last published.
    void find_group(const Gid& mgid, std::function<void(bool exists)> reader);
    [[nodiscard]] Statistics statistics() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft::sa
