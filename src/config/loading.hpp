// One load of the configuration while it is under way: what has been read so far, and the mistakes found in it.
#pragma once

#include <string_view>
#include <vector>

#include "config/files/usual_folders.hpp"
#include "config/options/settle.hpp"

namespace weft {

// An error is either fatal or tolerable. A tolerable one affects neither partitions nor secret keys. Start-up goes on
// in spite of it, since a fabric without a manager is worse. A reload refuses it, unless it was already there at
// start-up.
struct Loading {
    Loading(const Config* in_force, const Environment& environment, const ReadFile& read_file)
        : running(in_force), read(read_file), folders(environment, read_file) {}
    Loading(const Loading&) = delete;
    Loading& operator=(const Loading&) = delete;

    void add(Diagnostic diagnostic) { found.push_back(std::move(diagnostic)); }
    void add(const Diagnostics& diagnostics) { found.insert(found.end(), diagnostics.begin(), diagnostics.end()); }
    // `instead` says what Weft does until the error is mended. For a mere warning, this is the same as add().
    void add_tolerable(Diagnostic diagnostic, std::string_view instead);
    [[nodiscard]] bool is_fatal() const { return count_errors(found) > config.files.tolerated_errors.size(); }

    const Config* running;             // the configuration in force, or null at start-up
    const Tenants* tenants = nullptr;  // null if none are known
    const ReadFile& read;
    UsualFolders folders;
    bool options_show_folder = false;  // the options file was in a usual folder, so look there first
    bool strict = false;               // no error is tolerated
    bool has_bad_congestion_setting = false;

    Loaded loaded;
    Config& config = loaded.config;
    std::vector<Option> table = option_table(loaded);
    Places places;
    Diagnostics found;
};

// The steps that read files, in files/file_reader.cpp.

// Returns whether there is an options file. If so, its text is now in the Config.
bool read_options(Loading& load);
void read_routing_files(Loading& load);
void read_policy_files(Loading& load);
// Reports an options file that seems truncated. Call it after the other files have been read.
void refuse_cut_options(Loading& load);

}  // namespace weft
