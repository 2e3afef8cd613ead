// Each build of OpenSM has one folder for the files that no option names: /etc/opensm on Debian and with NVIDIA's,
// /etc/rdma on Red Hat, and others from old OFED or from source. Weft replaces any of them, so it looks in all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/load.hpp"

namespace weft {

class UsualFolders {
public:
    struct Copy {
        std::string path;
        std::string text;  // empty too if it cannot be read
    };

    // WEFT_CONFIG_PATH, if it is set, replaces the list of folders.
    UsualFolders(const Environment& environment, const ReadFile& read);

    // The files of that name, in the order of the folders.
    [[nodiscard]] std::vector<Copy> copies_of(std::string_view name) const;
    // Whether the path is that name in one of the folders.
    [[nodiscard]] bool is_usual(const std::string& path, std::string_view name) const;
    // The path that a file of that name would have in the first folder.
    [[nodiscard]] std::string first_path(std::string_view name) const;
    // Puts the folder of this file first, if it is one of them, and returns whether it is.
    bool prefer_folder_of(const std::string& path);

private:
    const ReadFile* read_;
    std::vector<std::string> folders_;
};

}  // namespace weft
