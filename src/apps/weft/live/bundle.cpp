// `weft bundle`: packs what a running weftd gives for support into one archive.
#include <absl/time/clock.h>
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "apps/weft/live/client.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

using ArchiveFiles = std::vector<std::pair<std::string, std::string>>;

// Returns the cause if it fails.
std::optional<std::string> write_archive(int descriptor, const std::string& folder, const ArchiveFiles& files) {
    const std::unique_ptr<archive, decltype(&archive_write_free)> tar(archive_write_new(), archive_write_free);
    bool is_whole = archive_write_set_format_gnutar(tar.get()) == ARCHIVE_OK &&
                    archive_write_add_filter_gzip(tar.get()) == ARCHIVE_OK &&
                    archive_write_open_fd(tar.get(), descriptor) == ARCHIVE_OK;
    for (const auto& [name, text] : files) {
        const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                                  archive_entry_free);
        archive_entry_set_pathname(entry.get(), fmt::format("{}/{}", folder, name).c_str());
        archive_entry_set_mode(entry.get(), AE_IFREG | S_IRUSR | S_IWUSR);
        archive_entry_set_size(entry.get(), std::ssize(text));
        archive_entry_set_mtime(entry.get(), absl::ToTimeT(absl::Now()), 0);
        is_whole = is_whole && archive_write_header(tar.get(), entry.get()) == ARCHIVE_OK &&
                   archive_write_data(tar.get(), text.data(), text.size()) == std::ssize(text);
    }
    if (!is_whole || archive_write_close(tar.get()) != ARCHIVE_OK)
        return std::generic_category().message(archive_errno(tar.get()));
    if (::fsync(descriptor) != 0) return std::generic_category().message(errno);
    return std::nullopt;
}

Exit refuse_to_write(const std::string& path, const std::string& cause) {
    return refuse({{"E8346",
                    fmt::format("the bundle cannot be written: {}.", cause),
                    "Name a file that does not exist yet, in a folder where you may write.",
                    {.file = path}}});
}

// Whatever answers chooses the names, and none may lead out of the folder where the archive is unpacked.
std::string harmless_path(const std::string& name) {
    std::vector<std::string_view> parts = words(name, "/");
    std::erase(parts, "..");
    return printable(fmt::to_string(fmt::join(parts, "/")));
}

Exit run_bundle(const Invocation& invocation) {
    const std::string folder = absl::FormatTime("weft-bundle-%Y%m%d-%H%M%S", absl::Now(), absl::LocalTimeZone());
    const std::string path = invocation.text("FILE", folder + ".tar.gz");
    // Look before the manager is put to work. O_EXCL below is what makes sure.
    if (::access(path.c_str(), F_OK) == 0) return refuse_to_write(path, "it exists already");

    ArchiveFiles files;
    std::string missing;
    std::vector<std::string> missing_names;
    for (const JsonValue& file : ask(invocation, {"/v1/bundle"})["files"].items()) {
        const std::string name = harmless_path(file["name"].raw());
        if (file["missing"].is_null()) {
            files.emplace_back(name, file["text"].raw());
        } else {
            missing += fmt::format("{}: {}\n", name, file["missing"].raw());
            missing_names.push_back(name);
        }
    }
    files.emplace_back("missing.txt", missing.empty() ? "Nothing is missing.\n" : missing);

    const FileDescriptor output(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!output) return refuse_to_write(path, std::generic_category().message(errno));
    if (const auto cause = write_archive(output.get(), folder, files)) {
        ::unlink(path.c_str());
        return refuse_to_write(path, *cause);
    }
    fmt::print("Wrote {}, with {}.\n", printable(path), counted(files.size(), "file"));
    if (!missing.empty()) fmt::print("It lacks {}; its missing.txt says why.\n", fmt::join(missing_names, ", "));
    return Exit::fine;
}

}  // namespace

Command bundle_command() {
    return {"bundle", "Write one archive for support, with no key or token in it",
            with_daemon_flags(
                {{"FILE", "PATH", "The .tar.gz to make; by default weft-bundle-DATE-TIME.tar.gz", false, true}}),
            run_bundle, "Only its owner may read the file, and one that exists is never replaced."};
}

}  // namespace weft::cli
