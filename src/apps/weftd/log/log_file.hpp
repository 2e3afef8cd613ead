// The log's file, which the managers of several ports may share. It follows its name: when the file has been renamed
// or removed, the next line begins a new one.
#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

#include "base/file_descriptor.hpp"

namespace weft {

// Waits as long as it takes, even if the descriptor is a non-blocking one.
std::error_code write_whole(int descriptor, std::string_view text);

// Its functions may block, and are for one thread.
class LogFile {
public:
    // A limit of 0 is none.
    LogFile(std::filesystem::path path, std::size_t limit_bytes) : path_(std::move(path)), limit_bytes_(limit_bytes) {}

    // If it fails, the file that was open stays so. A file that another manager is writing is never erased.
    std::error_code open(bool erase);
    std::error_code write(std::string_view text);

    // Whether another manager had it open first.
    [[nodiscard]] bool is_shared() const { return is_shared_; }

private:
    [[nodiscard]] bool has_moved() const;
    void rotate_if_full(std::size_t coming_bytes) const;

    std::filesystem::path path_;
    std::size_t limit_bytes_;
    FileDescriptor file_;
    bool is_shared_ = false;
    bool is_torn_ = false;  // the last write ended within its line
};

}  // namespace weft
