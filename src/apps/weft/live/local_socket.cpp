#include "apps/weft/live/local_socket.hpp"

#include "api/http/socket_name.hpp"
#include "apps/weft/command.hpp"
#include "base/text.hpp"
#include "daemon/files/port_folder.hpp"
#include "fabric/descriptions.hpp"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

// Each of several managers on a host keeps its state in a subfolder of the cache folder.
std::vector<fs::path> subfolders_with_sockets(const fs::path& cache) {
    std::vector<fs::path> found;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator(cache, unknown))
        if (fs::is_socket(entry.path() / api::default_socket_file, unknown)) found.push_back(entry.path());
    std::ranges::sort(found);
    return found;
}

std::string flags_that_choose(const std::vector<fs::path>& folders) {
    std::vector<std::string> flags;
    flags.reserve(folders.size());
    for (const fs::path& folder : folders) {
        const Guid port = owner_of_folder(folder);
        flags.push_back(port ? fmt::format("--manager {}", port)
                             : fmt::format("--socket {}", (folder / api::default_socket_file).string()));
    }
    return fmt::format("{}", fmt::join(flags, ", "));
}

}  // namespace

Result<fs::path> usual_socket() {
    const fs::path cache = cache_folder_of_host();
    std::vector<fs::path> others = subfolders_with_sockets(cache);
    std::error_code unknown;
    fs::path chosen = cache;
    if (!others.empty() && !fs::exists(cache / api::default_socket_file, unknown)) {
        if (others.size() > 1)
            return Diagnostic{"E8301", "several managers run on this host.",
                              fmt::format("Choose one: {}.", flags_that_choose(others))};
        chosen = others.front();
        const Guid owner = owner_of_folder(cache);
        others = owner && owner != owner_of_folder(chosen) ? std::vector{cache} : std::vector<fs::path>{};
    }
    // Otherwise one rail's "all well" would pass for the whole host's.
    if (!others.empty())
        report({{"W8016",
                 fmt::format("this host has several managers, and only one is asked: {}.", flags_that_choose({chosen})),
                 fmt::format("Give that flag, or another's: {}.", flags_that_choose(others))}});
    return chosen / api::default_socket_file;
}

Result<fs::path> socket_of_port(const std::string& guid) {
    const fs::path cache = cache_folder_of_host();
    std::vector<fs::path> folders = subfolders_with_sockets(cache);
    if (owner_of_folder(cache)) folders.insert(folders.begin(), cache);
    if (const Guid port = parse_guid(trimmed(guid))) {
        if (const fs::path own = existing_port_folder(cache, port); own != cache) return own / api::default_socket_file;
        for (const fs::path& folder : folders)
            if (owner_of_folder(folder) == port) return folder / api::default_socket_file;
    }
    return Diagnostic{"E8017",
                      fmt::format("no manager on a port {} keeps its state in {}.", abridged(guid), cache.string()),
                      folders.empty() ? "Start weftd, or say where its cache folder is with OSM_CACHE_DIR."
                                      : fmt::format("Choose one: {}.", flags_that_choose(folders))};
}

}  // namespace weft::cli
