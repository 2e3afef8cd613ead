// Launch scripts start one manager for each of a host's ports, all with the same cache folder. That folder belongs to
// the first port that used it, and each other port has a subfolder, named by its GUID. A file in each says whose it is,
// so the order of later starts does not matter.
#pragma once

#include <filesystem>
#include <span>

#include "base/file_descriptor.hpp"
#include "base/log.hpp"
#include "config/config.hpp"

namespace weft {

// OSM_CACHE_DIR, or its default.
std::filesystem::path cache_folder_of_host();

// None if no manager has marked the folder.
Guid owner_of_folder(const std::filesystem::path& folder);

// Where that port has kept its state so far. It changes nothing, and is `cache` if the port has no subfolder.
std::filesystem::path existing_port_folder(const std::filesystem::path& cache, Guid port);

// Chooses a manager's folder, and holds it for as long as that manager runs. Make it with the port open, so that no
// other manager does the same for that port.
class PortFolder {
public:
    PortFolder(std::filesystem::path cache, const Config& config, Guid port, std::span<const Guid> host_ports,
               const Log& log);

    // Moves the cache folder to this port's; and the dump folder, if another port's manager writes there.
    void apply_to(Config& config) const;

private:
    [[nodiscard]] bool may_take_cache(bool port_was_named, std::span<const Guid> host_ports) const;
    void inherit() const;
    void mark(const std::string& dump_folder);

    std::filesystem::path cache_, folder_;
    Guid port_;
    FileDescriptor mark_;
};

}  // namespace weft
