// What init scripts expect of a daemon: that it goes to the background, and keeps a PID file.
#pragma once

#include <functional>
#include <string>

#include "base/file_descriptor.hpp"
#include "base/ids.hpp"
#include "base/log.hpp"
#include "base/result.hpp"

namespace weft {

// Opens /dev/null for each standard stream that is closed. Otherwise the next file to be opened would get the log.
void fill_standard_streams();

// Leaves the terminal in two steps, so that whoever started the daemon sees why it could not start.
class Detachment {
public:
    // Only the child returns. The parent exits: with 0 after complete(), or else with the child's status.
    // Call it before any other thread exists.
    Result<Done> begin();
    // Closes the standard streams. Without begin(), it does nothing.
    void complete();
    // complete() calls this first, so that queued log lines still reach the terminal.
    void before_closing(std::function<void()> flush) { flush_ = std::move(flush); }

private:
    std::function<void()> flush_;
    FileDescriptor parent_;
};

// Locked while it lives, so that a second daemon cannot take it over, and removed afterwards.
class PidFile {
public:
    ~PidFile();

    // If another daemon holds the file, one that was given its `port` adds that to the name, and any other fails.
    // A file that cannot be written is only reported.
    Result<Done> write(const std::string& path, Guid port, const Log& log);

private:
    // Returns the errno, or 0.
    int take(const std::string& path);

    std::string path_;
    FileDescriptor file_;
};

}  // namespace weft
