#include "daemon/files/port_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"
#include "store/formats.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

// weft.port has two lines: the port's GUID, and its manager's dump folder. It is locked while that manager runs.
std::string line_of_mark(const fs::path& folder, std::size_t index) {
    const auto text = read_text_file(folder / store::port_mark_file, 1 << 16);
    const std::vector<Line> all = text ? lines(*text) : std::vector<Line>{};
    return index < all.size() ? std::string(trimmed(all[index].text)) : "";
}

bool is_in_use(const fs::path& folder) {
    const FileDescriptor mark(::open((folder / store::port_mark_file).c_str(), O_RDONLY | O_CLOEXEC));
    return mark && ::flock(mark.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// The text of one of OpenSM's cache files, to be searched for GUIDs. Those files write each GUID with all its digits.
std::string guid_list(const fs::path& path) {
    const auto text = read_text_file(path, std::size_t{64} << 20);
    return text ? lower_case(*text) : "";
}

bool lists(const std::string& guids, Guid port) { return guids.find(to_string(port)) != std::string::npos; }

}  // namespace

fs::path cache_folder_of_host() {
    const char* named = std::getenv("OSM_CACHE_DIR");
    return named != nullptr && *named != '\0' ? named : Config{}.cache_folder;
}

Guid owner_of_folder(const fs::path& folder) { return Guid{parse_number(line_of_mark(folder, 0)).value_or(0)}; }

fs::path existing_port_folder(const fs::path& cache, Guid port) {
    const fs::path own = cache / to_string(port);
    // Both are that port's if weftd.service has run on it, and so has weftd@GUID.service.
    return port && owner_of_folder(own) == port && (owner_of_folder(cache) != port || is_in_use(own)) ? own : cache;
}

PortFolder::PortFolder(fs::path cache, const Config& config, Guid port, std::span<const Guid> host_ports,
                       const Log& log)
    : cache_(std::move(cache)), port_(port) {
    std::error_code shown_by_the_store;
    fs::create_directories(cache_, shown_by_the_store);
    // Managers that start together choose one after the other.
    const FileDescriptor turn(::open(cache_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    ::flock(turn.get(), LOCK_EX);

    folder_ = existing_port_folder(cache_, port);
    if (folder_ == cache_ && !may_take_cache(static_cast<bool>(config.port_guid), host_ports)) {
        folder_ /= to_string(port);
        if (fs::create_directory(folder_, shown_by_the_store)) inherit();
    }
    mark(config.dump_folder);
    if (folder_ != cache_)
        log.info("{} is another port's, so this manager keeps its state and its socket in {}.", cache_.string(),
                 folder_.string());
}

// A lone manager keeps its folder when its adapter is replaced, or when it is left to choose and takes another port.
bool PortFolder::may_take_cache(bool port_was_named, std::span<const Guid> host_ports) const {
    const Guid owner = owner_of_folder(cache_);
    if (owner == port_) return true;
    if (is_in_use(cache_)) return false;
    if (!port_was_named) return true;
    if (owner) return std::ranges::count(host_ports, owner) == 0;
    // A folder with no mark belongs to whichever of this host's ports its guid2lid lists.
    const std::string lids = guid_list(cache_ / "guid2lid");
    return lists(lids, port_) || std::ranges::none_of(host_ports, [&](Guid other) { return lists(lids, other); });
}

// Copies what the shared folder knows of this port's subnet into the new subfolder. It may know something, since
// OpenSM's managers all write there, and two ports may be on one subnet. Without the M_Keys, the manager would be
// locked out.
void PortFolder::inherit() const {
    const auto copy = [this](std::initializer_list<const char*> files) {
        std::error_code may_be_absent;
        for (const char* file : files) fs::copy_file(cache_ / file, folder_ / file, may_be_absent);
    };
    if (lists(guid_list(cache_ / "guid2mkey") + guid_list(cache_ / "guid2mkey.pending"), port_))
        copy({"guid2mkey", "guid2mkey.pending", "neighbors"});
    if (!lists(guid_list(cache_ / "guid2lid"), port_)) return;
    copy({"guid2lid"});
    if (!is_in_use(cache_)) copy({"weft.db", "weft.db-journal", "partitions.applied", "options.applied"});
}

// A folder that cannot be written is reported by the store.
void PortFolder::mark(const std::string& dump_folder) {
    std::error_code unknown;
    const std::string text = fmt::format("{}\n{}\n", port_, fs::absolute(dump_folder, unknown).string());
    const fs::path path = folder_ / store::port_mark_file;
    if (const auto before = read_text_file(path, text.size()); !before || *before != text)
        std::ignore = replace_file(path, text);
    mark_ = FileDescriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    ::flock(mark_.get(), LOCK_EX | LOCK_NB);
}

void PortFolder::apply_to(Config& config) const {
    config.cache_folder = folder_;
    if (folder_ == cache_) return;
    std::error_code shown_by_the_first_dump;
    const std::string others = line_of_mark(cache_, 1);
    if (!others.empty() && !fs::equivalent(others, config.dump_folder, shown_by_the_first_dump)) return;
    config.dump_folder = fs::path(config.dump_folder) / to_string(port_);
    fs::create_directory(config.dump_folder, shown_by_the_first_dump);
}

}  // namespace weft
