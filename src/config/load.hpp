// Makes a Config from a command line and the files that it leads to. Files are read through a function that the caller
// passes, so tests need no disk.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"

namespace weft {

using Arguments = std::vector<std::string>;  // without the program's name
using Environment = std::map<std::string, std::string>;

// A file's text, or none if nothing has that name.
using ReadFile = std::function<Result<std::optional<std::string>>(const std::string& path, std::size_t limit_bytes)>;

// The real environment and file system. Tests pass substitutes.
Environment process_environment();
Result<std::optional<std::string>> read_if_present(const std::string& path, std::size_t limit_bytes);

inline constexpr std::size_t policy_file_limit = 64 << 20;

// What the command line asks weftd to do.
enum class Request { run, help, version, create_config };

struct Loaded {
    Config config;
    Diagnostics warnings;  // and the errors that were tolerated
    Request request = Request::run;
    std::string create_config_path;
    bool dry_run = false;  // with `Request::run`
};

// Takes OpenSM's command line. Flags win over opensm.conf, and that over the environment. A failure lists every mistake
// in every file, and the warnings too. Only `Request::run` reads the files that the options name.
Result<Loaded, Diagnostics> load_config(const Arguments& arguments, const Environment& environment,
                                        const ReadFile& read, const Tenants* tenants = nullptr);

// The warning that lists the settings which a reload could not change.
inline constexpr Code needs_a_restart{"W5030"};

// load_config() for a running manager. Settings that only a restart can change keep their values, and a warning lists
// them.
Result<Loaded, Diagnostics> reload_config(const Config& running, const Arguments& arguments,
                                          const Environment& environment, const ReadFile& read,
                                          const Tenants* tenants = nullptr);

// For offline commands: reads no opensm.conf, and only the files that routing needs.
Result<Loaded, Diagnostics> load_routing_options(const Arguments& arguments, const ReadFile& read);

// A flag that load_routing_options() takes, for a command that has a parser of its own.
struct RoutingFlag {
    std::string names;      // "-R,--routing_engine"
    std::string long_name;  // "--routing_engine"
    std::string argument;   // "ENGINES", or empty if it takes none
    std::string help;
};
std::vector<RoutingFlag> routing_flags();

// Where the daemon keeps a copy of the partitions that are in force, for `weft check` to compare with.
std::string applied_partitions_path(const Config& config);
// Where it keeps a copy of the options file, with which the next start detects a truncated one. The text holds secret
// keys, so write it for `Readers::owner`.
std::string applied_options_path(const Config& config);
std::string applied_options_text(const Config& config);

// The text of `weftd --help`.
std::string usage_text();
// An opensm.conf that gives this Config. It holds secret keys, so write it for `Readers::owner`.
std::string options_file_text(const Config& config);
// The text of docs/options.md.
std::string options_reference();

}  // namespace weft
