#include "apps/weftd/log/log_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <string>

namespace weft {
namespace {

// Leaves in `text` what was not written.
std::error_code write_and_consume(int descriptor, std::string_view& text) {
    while (!text.empty()) {
        pollfd room{.fd = descriptor, .events = POLLOUT};
        if (const ssize_t written = ::write(descriptor, text.data(), text.size()); written >= 0)
            text.remove_prefix(written);
        else if (errno == EAGAIN)
            ::poll(&room, 1, -1);
        else if (errno != EINTR)
            return {errno, std::generic_category()};
    }
    return {};
}

}  // namespace

std::error_code write_whole(int descriptor, std::string_view text) { return write_and_consume(descriptor, text); }

std::error_code LogFile::open(bool erase) {
    if (!has_moved()) return {};
    std::error_code shown_by_open;
    std::filesystem::create_directories(path_.parent_path(), shown_by_open);
    FileDescriptor file(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0644));
    if (!file) return {errno, std::generic_category()};
    is_shared_ |= ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (erase && !is_shared_) std::ignore = ::ftruncate(file.get(), 0);
    file_ = std::move(file);
    return {};
}

std::error_code LogFile::write(std::string_view text) {
    rotate_if_full(text.size());
    if (const std::error_code unopened = open(false); !file_) return unopened;
    const std::string whole = std::string(is_torn_ ? "\n" : "").append(text);
    std::string_view left = whole;
    const std::error_code error = write_and_consume(file_.get(), left);
    if (left.size() < whole.size()) is_torn_ = !left.empty();
    return error;
}

bool LogFile::has_moved() const {
    struct stat named{}, held{};
    return ::fstat(file_.get(), &held) != 0 || ::stat(path_.c_str(), &named) != 0 || named.st_ino != held.st_ino ||
           named.st_dev != held.st_dev;
}

// weft.log becomes weft.1.log.
void LogFile::rotate_if_full(std::size_t coming_bytes) const {
    struct stat named{};
    if (limit_bytes_ == 0 || ::stat(path_.c_str(), &named) != 0 || !S_ISREG(named.st_mode) ||
        named.st_size + coming_bytes <= limit_bytes_)
        return;
    std::error_code tried_again_with_the_next_line;
    std::filesystem::rename(path_, std::filesystem::path(path_).replace_extension(".1" + path_.extension().string()),
                            tried_again_with_the_next_line);
}

}  // namespace weft
