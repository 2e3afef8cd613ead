// The address of the API's Unix socket, for the server and for its clients.
#pragma once

#include <fcntl.h>
#include <sys/un.h>

#include <filesystem>
#include <string>

#include "base/file_descriptor.hpp"

namespace weft::api {

inline constexpr std::string_view default_socket_file = "weft.sock";

// A socket address holds only 107 bytes, so a longer path is reached through its folder's descriptor in /proc.
class SocketName {
public:
    explicit SocketName(const std::filesystem::path& path) : text_(path) {
        if (fits()) return;
        folder_ = FileDescriptor(::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        text_ = "/proc/self/fd/" + std::to_string(folder_.get()) + "/" + path.filename().string();
    }

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] bool fits() const { return text_.size() < sizeof(sockaddr_un::sun_path); }

private:
    std::string text_;
    FileDescriptor folder_;
};

}  // namespace weft::api
