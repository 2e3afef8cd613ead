// Finds and reads the options file and the files that it names, into a Config. It decides what a missing or faulty file
// means: some stop the load, and others are done without.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/files/source.hpp"
#include "config/files/usual_folders.hpp"
#include "config/load_diagnostics.hpp"
#include "config/options/settle.hpp"

namespace weft {

class FileReader {
public:
    // `running` is the configuration in force, or null at start-up. All arguments must outlive the reader.
    FileReader(Config& config, const Config* running, const Places& places, LoadDiagnostics& diagnostics,
               const Environment& environment, const ReadFile& read)
        : config_(&config),
          running_(running),
          places_(&places),
          diagnostics_(&diagnostics),
          read_(&read),
          folders_(environment, read) {}

    // Returns whether there is an options file. If so, its text is now in the Config.
    bool read_options();
    void read_routing_files();
    void read_policy_files();
    // Reports an options file that seems truncated. Call it after the other files have been read.
    void refuse_cut_options();

private:
    // What a file is for. A mistake in a `security` file stops the load, and one in another file can be tolerated. Only
    // a file of `labels` may vanish between reloads.
    enum class Role { security, tuning, labels };
    struct Wanted {
        std::string path;
        Role role = Role::tuning;
        bool may_be_absent = false;
        std::size_t limit = policy_file_limit;
    };

    [[nodiscard]] bool was_in_use(const std::string& path) const;
    Wanted locate(std::string& path, const std::string& key, std::string_view name, Role role);
    void report_other_copy(const UsualFolders::Copy& taken, const UsualFolders::Copy& other, std::string_view name);
    std::optional<std::string> fetch(const Wanted& file);
    void report_absent(const Wanted& file);
    template <class T>
    void read_whole(const Wanted& file, Result<T> (*reader)(std::string_view, const std::string&),
                    std::shared_ptr<const T>& field);
    bool parse(const Wanted& file, const std::function<void(Source&)>& reader);

    void read_partitions_file();
    void report_unread_partitions();
    void assume_closed_partitions();
    void read_qos_file();

    Config* config_;
    const Config* running_;
    const Places* places_;
    LoadDiagnostics* diagnostics_;
    const ReadFile* read_;
    UsualFolders folders_;
    bool options_show_folder_ = false;  // the options file was in a usual folder, so look there first
};

}  // namespace weft
