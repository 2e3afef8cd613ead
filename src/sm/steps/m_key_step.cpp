#include "sm/steps/m_key_step.hpp"

namespace weft::sm {
namespace {

// How long a pass waits for new M_Keys to reach the disk. If they take longer, a later pass writes them.
constexpr Duration key_wait_at_bring_up = 10s;
constexpr Duration key_wait_in_service = 20ms;

}  // namespace

Task<> MKeyStep::prepare_ports(const DirtyPorts& ports) {
    Keyring& keys = devices_.keys;
    keys.announce(ports.end_ports);
    keys.check_storage();
    const Instant limit = loop_.now() + (subnet_.progress.subnet_is_up ? key_wait_in_service : key_wait_at_bring_up);
    while (!keys.waiting_for_storage().empty() && loop_.now() < limit &&
           subnet_.storage.durability(StoredItem::keys) == Durability::pending)
        co_await sleep_for(loop_, 1ms);
    keys.check_storage();
    if (!keys.waiting_for_storage().empty()) watch_key_storage();
}

void MKeyStep::watch_key_storage() {
    if (devices_.keys.waiting_for_storage().empty()) return;
    const Durability durability = subnet_.storage.durability(StoredItem::keys);
    if (durability == Durability::safe) return agenda_.alarm.ring();
    if (durability == Durability::failed)
        reporter_.warn({}, {"E5302", "New M_Keys cannot be stored, so they are not written to the fabric.",
                            "Ports keep the keys that they have. Mend the cache folder; the new keys then follow."});
    key_watch_.start_after(100ms);
}

}  // namespace weft::sm
