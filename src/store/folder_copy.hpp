// What a manager starts from: the contents of its cache folder, in memory.
#pragma once

#include <filesystem>

#include "base/log.hpp"
#include "store/state_file.hpp"
#include "store/storage.hpp"

namespace weft {

// By itself it makes, locks and changes no file, which suits a dry run.
class FolderCopy : public Storage, public store::RegistrationStore {
public:
    FolderCopy(const std::filesystem::path& folder, const Log& log);

    // Adds the registrations of an opensm-sa.dump to those that the SA will take. Call it before the SA starts.
    void import_dump(std::string_view text, const std::string& file);
    // Those of earlier runs, the oldest first.
    std::vector<store::Event> take_events() { return std::exchange(events_, {}); }

    store::RegistrationStore* registrations() override { return this; }
    store::Registrations take_registrations() override { return std::exchange(registrations_, {}); }
    void keep(const store::Registration& /*registration*/) override {}
    void drop(const store::Registration& /*registration*/) override {}

protected:
    explicit FolderCopy(const Log& log) : log_(log) {}
    void start_from(store::State state, const std::vector<LidEntry>& guid2lid);
    // OpenSM or an operator may have changed guid2lid since the state file was written, so it wins unless it is empty.
    void overrule_lids(std::vector<LidEntry> guid2lid);

private:
    const Log& log_;
    store::Registrations registrations_;
    std::vector<store::Event> events_;
};

// Empty if there is no such file, or it cannot be read, which is logged.
std::vector<LidEntry> read_guid2lid(const std::filesystem::path& folder, const Log& log);

}  // namespace weft
