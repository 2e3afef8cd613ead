#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/file_descriptor.hpp"
#include "base/time.hpp"

namespace weft::test {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// In real time. Returns whether it came true.
inline bool eventually(const std::function<bool()>& condition, Duration limit = 30s) {
    const Instant end = std::chrono::steady_clock::now() + limit;
    for (Duration pause = 1ms; !condition(); pause = std::min<Duration>(2 * pause, 50ms)) {
        if (std::chrono::steady_clock::now() > end) return false;
        std::this_thread::sleep_for(pause);
    }
    return true;
}

// Empty if there is no such file.
inline std::string contents_of(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

// By name, with their contents.
inline std::map<std::string, std::string> files_in(const std::filesystem::path& folder) {
    std::map<std::string, std::string> files;
    for (const auto& file : std::filesystem::directory_iterator(folder))
        files[file.path().filename()] = contents_of(file);
    return files;
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size()))
        ++count;
    return count;
}

// A child process in a folder of its own, where its output and errors go to one file. It is killed with this object,
// or with the test. Programs are also looked for in /usr/sbin.
class Process {
public:
    Process(Words command, const std::filesystem::path& folder, const Variables& variables = {}) : folder_(folder) {
        std::filesystem::create_directories(folder);
        Words words{"env", std::string("PATH=") + std::getenv("PATH") + ":/usr/sbin"};
        for (const auto& [name, value] : variables) words.push_back(std::string(name).append("=").append(value));
        words.insert(words.end(), command.begin(), command.end());
        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

        std::array<int, 2> ends{};
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        input_ = FileDescriptor(ends[0]);
        const FileDescriptor input(ends[1]),
            output(::open((folder / "output").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
        pid_ = ::fork();
        if (pid_ < 0) throw std::runtime_error("cannot start " + command.at(0));
        if (pid_ > 0) return;
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(input.get(), STDIN_FILENO);
        ::dup2(output.get(), STDOUT_FILENO);
        ::dup2(output.get(), STDERR_FILENO);
        if (::chdir(folder.c_str()) == 0) ::execvp(arguments[0], arguments.data());
        ::_exit(127);
    }
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() {
        signal(SIGKILL);
        if (!status_) ::waitpid(pid_, nullptr, 0);
    }

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
    // What it has printed so far, and then what is in the file "log" of its folder.
    [[nodiscard]] std::string output() const { return contents_of(folder_ / "output") + contents_of(folder_ / "log"); }

    void type(std::string_view text) const { ::send(input_.get(), text.data(), text.size(), MSG_NOSIGNAL); }
    void signal(int number) const {
        if (!status_) ::kill(pid_, number);
    }

    // The exit status, or 128 and a signal, as a shell has it. None if it still runs at the limit.
    std::optional<int> wait(Duration limit = 30s) {
        eventually([this] { return has_ended(); }, limit);
        return status_;
    }
    std::optional<int> stop() {
        signal(SIGTERM);
        return wait();
    }

    // Until its output has held the text that many times, or it ends.
    bool wait_for(std::string_view text, std::size_t times = 1, Duration limit = 30s) {
        const auto seen = [&] { return occurrences(output(), text) >= times; };
        eventually([&] { return seen() || has_ended(); }, limit);
        return seen();
    }

private:
    bool has_ended() {
        if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_)
            status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        return status_.has_value();
    }

    std::filesystem::path folder_;
    FileDescriptor input_;
    pid_t pid_ = -1;
    std::optional<int> status_;
};

}  // namespace weft::test
