// Kills a process at a chosen write to disk, so that a test can try every moment at which a real one might die.
#pragma once

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>

namespace weft::test {

inline unsigned kill_points_left = 0;  // set only in the child

// SQLite passes one before each write, truncation and removal. A test may add its own.
inline void pass_kill_point() {
    if (kill_points_left == 1) std::raise(SIGKILL);
    if (kill_points_left > 0) --kill_points_left;
}

template <auto Call, class... Arguments>
auto after_kill_point(Arguments... arguments) {
    pass_kill_point();
    return Call(arguments...);
}

// Runs `work` in a child, which dies at its nth kill point. Returns false if it finished before that.
// No database that the child uses may be open in the caller.
inline bool dies_at_kill_point(unsigned nth, const std::function<void()>& work) {
    const pid_t child = ::fork();
    if (child == 0) {
        sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
        const auto replace = [system](const char* name, auto* call) {
            system->xSetSystemCall(system, name, reinterpret_cast<sqlite3_syscall_ptr>(call));
        };
        replace("write", &after_kill_point<::write, int, const void*, std::size_t>);
        replace("pwrite", &after_kill_point<::pwrite, int, const void*, std::size_t, off_t>);
        replace("pwrite64", &after_kill_point<::pwrite, int, const void*, std::size_t, off_t>);
        replace("ftruncate", &after_kill_point<::ftruncate, int, off_t>);
        replace("unlink", &after_kill_point<::unlink, const char*>);
        kill_points_left = nth;
        work();
        ::_exit(0);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return true;
    if (status != 0) throw std::runtime_error("the child failed by itself");
    return false;
}

}  // namespace weft::test
