// What init scripts expect of a daemon.
#pragma once

#include <string>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"

namespace weft {

// Leaves the terminal in two steps, so that whoever started the daemon sees why it could not start.
class Detachment {
public:
    // Only the child returns. The parent exits: with 0 after complete(), or else with the child's status.
    // Call it before any other thread exists.
    Result<Done> begin();
    // Closes the standard streams. Without begin(), it does nothing.
    void complete();

private:
    FileDescriptor parent_;
};

// Locked while it lives, so that a second daemon cannot take it over, and removed afterwards.
class PidFile {
public:
    PidFile() = default;
    PidFile(const PidFile&) = delete;
    PidFile& operator=(const PidFile&) = delete;
    ~PidFile();

    Result<Done> write(const std::string& path);

private:
    std::string path_;
    FileDescriptor file_;
};

}  // namespace weft
