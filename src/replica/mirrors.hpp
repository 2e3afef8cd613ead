// LIDs, M_Keys, SA registrations and events have homes of their own in the cache folder. For peers they are also copied
// into the journal on the master, and out of it on a standby.
#pragma once

#include <vector>

#include "store/event_log.hpp"
#include "store/registrations.hpp"
#include "store/storage.hpp"

namespace weft::replica {

// The SA's thread calls the functions of the RegistrationStore, and the manager's the others.
class Mirrors final : public store::RegistrationStore {
public:
    // `events` may be null.
    Mirrors(Storage& storage, store::EventLog* events);

    // Brings the journal up to date with what this manager holds. `node` is its name, for its events.
    void copy_in(const std::string& node);
    // These have come from a peer. With `is_whole`, they replace what this manager may have seen by itself.
    void copy_out(store::Topic topic, const std::vector<store::Edit>& changes, bool is_whole);

    store::Registrations take_registrations() override;
    [[nodiscard]] bool is_shared() const override { return true; }
    void keep(const store::Registration& registration) override;
    void drop(const store::Registration& registration) override;

private:
    void copy_events_in(const std::string& node);
    void copy_keys_out(const std::string& value, bool is_whole);

    Storage& storage_;
    store::Journal& journal_ = storage_.journal();
    store::RegistrationStore* on_disk_ = storage_.registrations();
    store::EventLog* events_;

    Storage::Values copied_;
    std::uint64_t last_event_id_ = 0;
    std::vector<std::uint64_t> event_ids_;  // in the journal
    std::size_t unpruned_events_ = 0;
};

}  // namespace weft::replica
