// Storage that starts from the contents of a cache folder, and then lives in memory. It makes, locks and changes no
// file, which suits a dry run. FolderStorage adds the writing.
#pragma once

#include <filesystem>
#include <utility>

#include "base/log.hpp"
#include "store/state.hpp"

namespace weft {

class FolderCopy : public Storage, public store::RegistrationStore {
public:
    FolderCopy(const std::filesystem::path& folder, const Log& log);

    // Adds the registrations of an opensm-sa.dump to those that the SA will take. Call it before the SA starts.
    void import_dump(std::string_view text, const std::string& file);
    // The events of earlier runs, the oldest first.
    std::vector<store::NumberedEvent> take_events() { return std::exchange(events_, {}); }

    store::RegistrationStore* registrations() override { return this; }
    store::Registrations take_registrations() override { return std::exchange(registrations_, {}); }
    void keep(const store::Registration& /*registration*/) override {}
    void drop(const store::Registration& /*registration*/) override {}

protected:
    explicit FolderCopy(const Log& log) : log_(log) {}
    void start_from(store::State state);

    const Log& log_;

private:
    store::Registrations registrations_;
    std::vector<store::NumberedEvent> events_;
};

}  // namespace weft
