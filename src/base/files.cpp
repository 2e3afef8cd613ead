#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <utf8.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "base/file_descriptor.hpp"

namespace weft {
namespace {

constexpr std::string_view draft_mark = ".weft-draft-";

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(const FileDescriptor& file, const std::function<void(const TextSink&)>& produce) {
    int failure = 0;
    produce([&](std::string_view piece) {
        while (failure == 0 && !piece.empty()) {
            const ssize_t written = TEMP_FAILURE_RETRY(::write(file.get(), piece.data(), piece.size()));
            if (written < 0) failure = errno;
            if (written > 0) piece.remove_prefix(written);
        }
    });
    errno = failure;
    return failure == 0;
}

// Spreadsheets and PowerShell save text as UTF-16, low byte first and with a byte-order mark.
constexpr std::string_view utf16_mark = "\xFF\xFE";

// Nothing if the bytes are not valid UTF-16.
std::optional<std::string> from_utf16(std::string_view bytes) {
    if (bytes.size() % 2 != 0) return std::nullopt;
    std::u16string units;
    for (std::size_t at = utf16_mark.size(); at < bytes.size(); at += 2)
        units += static_cast<char16_t>((bytes[at] & 0xFF) | (bytes[at + 1] & 0xFF) << 8);
    try {
        std::string text;
        utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
        return text;
    } catch (const utf8::exception&) {
        return std::nullopt;
    }
}

// A rename survives a power cut only once its folder has been synced.
bool sync_folder_of(const std::filesystem::path& path) {
    const FileDescriptor folder(::open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return folder && ::fsync(folder.get()) == 0;
}

}  // namespace

Result<std::string> read_text_file(const std::filesystem::path& path, std::size_t limit_bytes) {
    const Place place{.file = path};
    const auto unreadable = [&] {
        return Diagnostic{"E0001", fmt::format("cannot be read: {}.", last_error()),
                          "Check the path and the file's permissions.", place};
    };
    const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return unreadable();

    const Diagnostic not_text{"E0002", "holds NUL bytes: it is compressed, a workbook, or not text.",
                              "Save it as plain UTF-8 text, or a spreadsheet as CSV.", place};
    std::string text;
    std::array<char, 1 << 16> buffer{};
    while (const ssize_t size = TEMP_FAILURE_RETRY(::read(file.get(), buffer.data(), buffer.size()))) {
        if (size < 0) return unreadable();
        const std::string_view piece(buffer.data(), size);
        if (piece.find('\0') != std::string_view::npos && !(text.empty() ? piece : text).starts_with(utf16_mark))
            return not_text;
        if (text.size() + piece.size() > limit_bytes)
            return Diagnostic{"E0003", fmt::format("is larger than the limit of {} bytes.", limit_bytes),
                              "Check that it is the file you meant.", place};
        text += piece;
    }
    if (!text.starts_with(utf16_mark)) return text;
    const auto converted = from_utf16(text);
    if (!converted || converted->find('\0') != std::string::npos) return not_text;
    return *converted;
}

Result<Done> replace_file(const std::filesystem::path& path, std::string_view contents, Readers readers) {
    return replace_file(path, [contents](const TextSink& sink) { sink(contents); }, readers);
}

Result<Done> replace_file(const std::filesystem::path& path, const std::function<void(const TextSink&)>& produce,
                          Readers readers) {
    std::string draft = fmt::format("{}{}XXXXXX", path.string(), draft_mark);
    const FileDescriptor file(::mkostemp(draft.data(), O_CLOEXEC));
    // The lock tells remove_drafts() that the writer is alive.
    if (file) ::flock(file.get(), LOCK_EX);
    if (file && ::fchmod(file.get(), readers == Readers::owner ? 0600 : 0644) == 0 && write_all(file, produce) &&
        ::fsync(file.get()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0 && sync_folder_of(path))
        return Done{};

    Diagnostic failure{"E0004",
                       fmt::format("cannot be written: {}.", last_error()),
                       "Check the folder, its permissions and its free space.",
                       {.file = path}};
    if (file) ::unlink(draft.c_str());
    return failure;
}

void remove_drafts(const std::filesystem::path& folder) {
    std::error_code failed;
    for (std::filesystem::directory_iterator entry(folder, failed), end; entry != end; entry.increment(failed)) {
        if (entry->path().filename().string().find(draft_mark) == std::string::npos) continue;
        const FileDescriptor file(::open(entry->path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0) ::unlink(entry->path().c_str());
    }
}

bool is_there(const std::filesystem::path& path) {
    std::error_code not_there;
    return std::filesystem::exists(path, not_there);
}

}  // namespace weft
