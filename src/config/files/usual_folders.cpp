#include "config/files/usual_folders.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view standard_folders = "/etc/opensm:/etc/rdma:/etc/ofed:/usr/local/etc/opensm";

std::string folder_of(const std::filesystem::path& path) { return path.lexically_normal().parent_path(); }

}  // namespace

UsualFolders::UsualFolders(const Environment& environment, const ReadFile& read) : read_(&read) {
    const auto given = environment.find("WEFT_CONFIG_PATH");
    const bool is_given = given != environment.end() && !words(given->second, ":").empty();
    for (const std::string_view folder : words(is_given ? given->second : standard_folders, ":"))
        folders_.push_back(folder_of(std::filesystem::path(folder) / "file"));
}

std::vector<UsualFolders::Copy> UsualFolders::copies_of(std::string_view name) const {
    std::vector<Copy> copies;
    for (const std::string& folder : folders_) {
        const std::string path = std::filesystem::path(folder) / name;
        if (const auto text = (*read_)(path, policy_file_limit); !text || *text)
            copies.push_back({path, text ? **text : ""});
    }
    return copies;
}

bool UsualFolders::is_usual(const std::string& path, std::string_view name) const {
    const std::string folder = folder_of(path);
    return std::filesystem::path(path).filename() == name &&
           (std::ranges::count(folders_, folder) > 0 || std::ranges::count(words(standard_folders, ":"), folder) > 0);
}

std::string UsualFolders::first_path(std::string_view name) const {
    return std::filesystem::path(folders_.front()) / name;
}

bool UsualFolders::prefer_folder_of(const std::string& path) {
    const auto found = std::ranges::find(folders_, folder_of(path));
    if (found != folders_.end()) std::rotate(folders_.begin(), found, found + 1);
    return found != folders_.end();
}

}  // namespace weft
