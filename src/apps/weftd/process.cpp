#include "apps/weftd/process.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <system_error>

namespace weft {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

Result<Done> Detachment::begin() {
    std::array<int, 2> ends{};
    const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (child < 0)
        return Diagnostic{"F5501", fmt::format("Cannot go to the background: {}.", last_error()),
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
    const FileDescriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing.get(), stream);
    std::ignore = ::write(parent_.get(), "", 1);
    parent_ = {};
}

Result<Done> PidFile::write(const std::string& path) {
    file_ = FileDescriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (!file_ || ::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 || ::ftruncate(file_.get(), 0) != 0 ||
        ::dprintf(file_.get(), "%d\n", ::getpid()) < 0)
        return Diagnostic{"F5502",
                          errno == EWOULDBLOCK ? "belongs to a weftd that is running."
                                               : fmt::format("cannot be written: {}.", last_error()),
                          "Give each manager a PID file of its own, in a folder that it may write.",
                          {.file = path}};
    path_ = path;
    return Done{};
}

PidFile::~PidFile() {
    if (!path_.empty()) ::unlink(path_.c_str());
}

}  // namespace weft
