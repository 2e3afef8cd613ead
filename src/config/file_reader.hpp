// Finds and reads the files of one load.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/findings.hpp"
#include "config/settle.hpp"
#include "config/source.hpp"
#include "config/usual_folders.hpp"

namespace weft {

class FileReader {
public:
    // `running` is null at a start. All must outlive it.
    FileReader(Config& config, const Config* running, const Places& places, Findings& findings,
               const Environment& environment, const ReadFile& read)
        : config_(&config),
          running_(running),
          places_(&places),
          findings_(&findings),
          read_(&read),
          folders_(environment, read) {}

    // Whether there is one. Its text is then in the Config.
    bool read_options();
    void read_routing_files();
    void read_policy_files();
    // After the others.
    void refuse_cut_options();

private:
    // A mistake in a file that guards isolation or keys stops the load; in any other it is a slip.
    enum class Weight { guards, tunes, labels };
    struct Wanted {
        std::string path;
        Weight weight = Weight::tunes;
        bool may_be_absent = false;
        std::size_t limit = policy_file_limit;
    };

    [[nodiscard]] bool was_in_use(const std::string& path) const;
    Wanted locate(std::string& path, const std::string& key, std::string_view name, Weight weight);
    void report_rival(const UsualFolders::Copy& taken, const UsualFolders::Copy& other, std::string_view name);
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
    Findings* findings_;
    const ReadFile* read_;
    UsualFolders folders_;
    bool options_show_folder_ = false;  // they were found in a usual one, so that is this host's
};

}  // namespace weft
