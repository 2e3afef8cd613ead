// How MADs leave and reach the manager's port. libibumad stands behind this interface, or the simulator.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "wire/mad.hpp"

namespace weft {

// The fields of a GRH.
struct GlobalRoute {
    Gid gid;  // the far end's
    std::uint32_t flow_label = 0;
    std::uint8_t gid_index = 0;  // the near end's
    std::uint8_t hop_limit = 0;
    std::uint8_t traffic_class = 0;

    bool operator==(const GlobalRoute&) const = default;
};

// The far end of a datagram. A reply goes to exactly the address that its request came from.
struct Address {
    Lid lid;
    std::uint32_t queue_pair = 0;
    Sl sl;
    std::uint8_t path_bits = 0;
    std::uint16_t pkey_index = 0;  // in the local port's table
    std::optional<GlobalRoute> global;

    bool operator==(const Address&) const = default;
};

inline constexpr Address directed_address{.lid = permissive_lid};

// How long the kernel waits for the response, or for RMPP acknowledgements, and how often it sends again.
// A request needs a timeout, or its response is discarded; a single-packet response must have none.
struct RetryPolicy {
    std::chrono::milliseconds timeout{0};
    unsigned retries = 0;
};

struct Incoming {
    Address from;
    wire::Bytes bytes;  // of any length, a whole RMPP transfer included; good only during the call
    // This is something that we sent, handed back because nobody answered. Only its MAD header can be relied on.
    bool timed_out = false;
};

// A copy of an Incoming, which can wait in a mailbox for another thread. Bytes beyond the first MAD are cut off.
struct ReceivedMad {
    explicit ReceivedMad(const Incoming& incoming)
        : from(incoming.from),
          size(static_cast<std::uint16_t>(std::min(incoming.bytes.size(), wire::mad_size))),
          timed_out(incoming.timed_out) {
        std::ranges::copy(incoming.bytes.first(size), bytes.begin());
    }

    // Without the zeros that pad a short one.
    [[nodiscard]] wire::Bytes received() const { return {bytes.data(), size}; }

    Address from;
    wire::Mad bytes{};
    std::uint16_t size;
    bool timed_out;
};

struct LocalPort {
    std::string name;  // "mlx5_0 port 1"
    Guid guid;
    PortNum number;  // 0 on a switch
};

// The SMPs of one port whose responses the kernel still awaits: the deadline of each, by transaction id. The kernel
// cannot be told that one is no longer wanted, so a cancelled request counts until it is answered or times out.
using OutstandingSmps = absl::flat_hash_map<std::uint32_t, Instant>;

// What a request reads or writes.
struct MadSubject {
    std::uint64_t device = 0;  // any number that tells devices apart
    wire::AttributeId attribute;
    std::uint32_t modifier = 0;

    bool operator==(const MadSubject&) const = default;
};

// A packet of a Set that nobody waits for any more, but that may still take effect: the request was cancelled, or
// another copy was answered.
struct StraySet {
    std::uint32_t transaction = 0;
    Instant deadline;
    MadSubject subject;
    bool is_inherited = false;  // from an earlier sender, who numbered the devices differently
};

// One local port's management datagrams, under the kernel's umad contract. It receives responses of every class that
// Weft speaks, and the requests that a subnet manager and its SA serve.
class Transport {
public:
    using Receiver = std::function<void(const Incoming&)>;

    Transport() = default;
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    virtual ~Transport() = default;

    [[nodiscard]] virtual const LocalPort& local_port() const = 0;

    // The receiver may be called on another thread, but never from within send(), and never after stop() returns.
    virtual void start(Receiver receiver) = 0;
    virtual void stop() = 0;

    // Sets or clears the port's IsSM capability. Fails if another manager holds this port.
    virtual Result<Done> set_is_sm(bool is_sm) = 0;

    // For any thread. An SA reply of any length is sent whole if its RMPP header says so. False if it was refused at
    // once; other losses are silent.
    virtual bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) = 0;

    // For any thread. Why the port is lost, as after an adapter reset: nothing is sent or received until it is back.
    [[nodiscard]] virtual std::optional<Diagnostic> trouble() const { return std::nullopt; }
    // For any thread. How often the port has been opened again after such a loss. It comes back with IsSM as it was,
    // but perhaps without its LID, and another manager may have taken the fabric meanwhile.
    [[nodiscard]] virtual std::uint64_t reopenings() const { return 0; }

    // For the manager's thread. These are kept with the port, since SMPs stay in flight when their sender is replaced.
    OutstandingSmps& outstanding_smps() { return outstanding_smps_; }
    std::vector<StraySet>& stray_sets() { return stray_sets_; }

private:
    OutstandingSmps outstanding_smps_;
    std::vector<StraySet> stray_sets_;
};

}  // namespace weft
