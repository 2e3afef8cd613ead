#include "apps/weftd/process/init_scripts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <system_error>

namespace weft {

void fill_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
}

Result<Done> Detachment::begin() {
    std::array<int, 2> ends{};
    const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (child < 0)
        return Diagnostic{"F5501",
                          fmt::format("Cannot go to the background: {}.", std::generic_category().message(errno)),
                          "Check the limits on processes and files."};
    const FileDescriptor from_child(ends[0]);
    parent_ = FileDescriptor(ends[1]);
    if (child == 0) {
        ::setsid();
        return Done{};
    }
    parent_ = {};
    if (char ready = 0; TEMP_FAILURE_RETRY(::read(from_child.get(), &ready, 1)) == 1) std::_Exit(EXIT_SUCCESS);
    int status = 0;
    ::waitpid(child, &status, 0);
    std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

void Detachment::complete() {
    if (!parent_) return;
    if (flush_) flush_();
    const FileDescriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing.get(), stream);
    std::ignore = ::write(parent_.get(), "", 1);
    parent_ = {};
}

int PidFile::take(const std::string& path) {
    FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 || ::ftruncate(file.get(), 0) != 0 ||
        ::dprintf(file.get(), "%d\n", ::getpid()) < 0)
        return errno;
    file_ = std::move(file);
    path_ = path;
    return 0;
}

Result<Done> PidFile::write(const std::string& path, Guid port, const Log& log) {
    int error = take(path);
    if (error == EWOULDBLOCK && port) {
        error = take(fmt::format("{}.{}", path, port));
        if (error == 0)
            log.report({"W5504",
                        fmt::format("belongs to another weftd, so this one's process ID is in {}.", path_),
                        "A script that stops weftd by the first file misses this one. Give each its own with -J.",
                        {.file = path}});
    }
    if (error == EWOULDBLOCK)
        return Diagnostic{"F5502",
                          "belongs to a weftd that is running.",
                          "Stop that one first. For a manager on another port, give -g.",
                          {.file = path}};
    if (error != 0)
        log.report({"E5505",
                    fmt::format("cannot be written: {}.", std::generic_category().message(error)),
                    "The fabric is managed all the same, but scripts cannot find weftd by this file. Give -J a file "
                    "in a folder that weftd may write.",
                    {.file = path}});
    return Done{};
}

PidFile::~PidFile() {
    if (!path_.empty()) ::unlink(path_.c_str());
}

}  // namespace weft
