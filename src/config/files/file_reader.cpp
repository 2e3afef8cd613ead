#include "config/files/file_reader.hpp"

#include <algorithm>
#include <filesystem>

#include "config/files/lists.hpp"
#include "config/files/truncation.hpp"
#include "config/partitions/chosen_keys.hpp"
#include "config/qos/policy.hpp"
#include "config/qos/vl_settings.hpp"
#include "dumps/readers.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft {
namespace {

constexpr std::size_t options_limit = 1 << 20;
constexpr std::string_view options_name = "opensm.conf", partitions_name = "partitions.conf";
constexpr std::string_view without_the_file = "Weft does without this file";

}  // namespace

bool FileReader::was_in_use(const std::string& path) const {
    return running_ != nullptr && std::ranges::count(running_->files.read, path) > 0;
}

FileReader::Wanted FileReader::locate(std::string& path, const std::string& key, std::string_view name, Role role) {
    // An options file written by `opensm -c` names every file at its default path, whether or not it exists, so such a
    // file may be absent. Any other path, and any path on the command line, was typed by someone who expects a file
    // there.
    if (const auto place = places_->find(key); place != places_->end())
        return {path, role, !place->second.file.empty() && folders_.is_usual(path, name)};
    // A reload keeps to the file in use, even if another usual folder now has one of that name.
    for (const std::string& old : running_ != nullptr ? running_->files.read : std::vector<std::string>())
        if (folders_.is_usual(old, name)) return {path = old, role};

    const std::vector<UsualFolders::Copy> copies = folders_.copies_of(name);
    path = copies.empty() ? folders_.first_path(name) : copies[0].path;
    const bool is_certain = options_show_folder_ && path == folders_.first_path(name);
    for (const UsualFolders::Copy& copy : copies)
        if (!is_certain && copy.text != copies[0].text) report_other_copy(copies[0], copy, name);
    return {path, role, true};
}

void FileReader::report_other_copy(const UsualFolders::Copy& taken, const UsualFolders::Copy& other,
                                   std::string_view name) {
    if (name == partitions_name ||
        (name == options_name && !differing_security_settings(taken.text, other.text).empty()))
        diagnostics_->add({"E5048",
                           fmt::format("{} exists too, and they differ on partitions or keys.", other.path),
                           fmt::format("Name the right one with {}. Red Hat's OpenSM reads /etc/rdma; Debian's and "
                                       "NVIDIA's read /etc/opensm.",
                                       name == options_name ? "-F" : "-P"),
                           {.file = taken.path}});
    else
        diagnostics_->add({"W5049",
                           fmt::format("is not read, since {} comes first.", taken.path),
                           "If it is the right one, name it with its flag.",
                           {.file = other.path}});
}

std::optional<std::string> FileReader::fetch(const Wanted& file) {
    if (file.path.empty()) return std::nullopt;
    auto text = (*read_)(file.path, file.limit);
    if (!text) {
        if (file.role == Role::security)
            diagnostics_->add(text.error());
        else
            diagnostics_->add_tolerable(text.error(), without_the_file);
        return std::nullopt;
    }
    if (*text && !trimmed(**text).empty()) {
        config_->files.read.push_back(file.path);
    } else if (was_in_use(file.path) && file.role != Role::labels) {
        diagnostics_->add({"E5034",
                           "was in use, and is now empty or gone.",
                           file.role == Role::security ? "Put it back: it may hold partitions or keys."
                                                       : "Put it back, or set the option that names it to (null).",
                           {.file = file.path}});
        return std::nullopt;
    } else if (!*text && !file.may_be_absent) {
        report_absent(file);
    }
    return *std::move(text);
}

void FileReader::report_absent(const Wanted& file) {
    // Launch scripts name the usual options file, which most packages do not ship.
    if (file.role == Role::security && !folders_.is_usual(file.path, options_name))
        diagnostics_->add({"E5035",
                           "does not exist.",
                           "Correct the name, or restore the file: it may hold partitions or keys.",
                           {.file = file.path}});
    else
        diagnostics_->add({"W5036",
                           "does not exist, so Weft does without it.",
                           "Check the name, or remove the option that gives it.",
                           {.file = file.path}});
}

bool FileReader::parse(const Wanted& file, const std::function<void(Source&)>& reader) {
    const auto text = fetch(file);
    if (!text) return false;
    Source source(file.path, *text, diagnostics_->all());
    reader(source);
    return true;
}

template <class T>
void FileReader::read_whole(const Wanted& file, Result<T> (*reader)(std::string_view, const std::string&),
                            std::shared_ptr<const T>& field) {
    const auto text = fetch(file);
    if (!text) return;
    if (auto content = reader(*text, file.path))
        field = std::make_shared<T>(*std::move(content));
    else
        diagnostics_->add_tolerable(content.error(), without_the_file);
}

bool FileReader::read_options() {
    Wanted file = locate(config_->files.options, "-F, --config", options_name, Role::security);
    file.limit = options_limit;
    const auto text = fetch(file);
    if (!text) return false;
    config_->files.options_text = *text;
    const bool is_only_copy = places_->contains("-F, --config") || folders_.copies_of(options_name).size() == 1;
    options_show_folder_ = folders_.prefer_folder_of(file.path) && is_only_copy;
    if (trimmed(*text).empty() && file.path != "/dev/null")
        diagnostics_->add({"W5039",
                           "is empty, so every setting has its default.",
                           "If it was meant to name partitions or keys, restore it and restart.",
                           {.file = file.path}});
    return true;
}

// These files only tune a routing that is verified anyway, so a missing one does not keep the fabric down.
void FileReader::read_routing_files() {
    RoutingOptions& routing = config_->routing;
    for (const auto& entry : {std::pair{&routing.roots, GuidColumns::none},
                              {&routing.compute_nodes, GuidColumns::none},
                              {&routing.io_nodes, GuidColumns::none},
                              {&routing.routing_order, GuidColumns::none},
                              {&routing.switch_ids, GuidColumns::id},
                              {&routing.ignored_ports, GuidColumns::port},
                              {&routing.hop_weights, GuidColumns::port_and_weight},
                              {&routing.port_search_orders, GuidColumns::ports}}) {
        GuidList& list = *entry.first;
        parse({list.file}, [&](Source& source) { list.entries = read_guid_list(source, entry.second); });
        if (list.entries.empty()) list.file.clear();
    }
    read_whole({.path = config_->files.tables, .limit = dump_file_limit}, read_tables, routing.stored_tables);
    read_whole({.path = config_->files.hops, .limit = dump_file_limit}, read_hop_matrix, routing.stored_hops);
    if (std::ranges::count(routing.engines, "torus-2QoS") > 0)
        read_whole({locate(config_->files.torus, "torus_config", "torus-2QoS.conf", Role::tuning).path},
                   read_torus_layout, routing.torus);
}

void FileReader::read_policy_files() {
    Config::Files& files = config_->files;
    read_partitions_file();
    if (config_->routing.qos) read_qos_file();
    parse(locate(files.prefix_routes, "prefix_routes_file", "prefix-routes.conf", Role::tuning),
          [&](Source& source) { config_->prefix_routes = read_prefix_routes(source); });
    // The SA dump is read only at start-up: by the time of a reload, the daemon may itself have rewritten it.
    if (running_ == nullptr) config_->registrations = fetch({files.registrations}).value_or("");
    parse({files.node_names, Role::labels}, [&](Source& source) { config_->node_names = read_node_names(source); });
}

void FileReader::read_partitions_file() {
    std::shared_ptr<const PartitionPolicy> earlier;
    Diagnostics in_record;
    if (running_ != nullptr)
        earlier = running_->partitions ? running_->partitions : running_->last_partitions;
    else if (const auto text = (*read_)(applied_partitions_path(*config_), 2 * policy_file_limit); !text)
        in_record.push_back(text.error());
    else if (*text)
        earlier =
            std::make_shared<PartitionPolicy>(read_policy_text(applied_partitions_path(*config_), **text, in_record));

    const Wanted file = locate(config_->files.partitions, "partition_config_file", partitions_name, Role::security);
    parse(file, [&](Source& source) {
        config_->partitions =
            std::make_shared<PartitionPolicy>(read_partitions(source, config_->routing.qos, earlier.get()));
        if (source.has_errors() || !earlier) return;
        for (const auto& found : {find_cut_partitions(*earlier, *config_->partitions, file.path),
                                  find_unshared_keys(*config_->partitions, file.path)})
            if (found) diagnostics_->add(*found);
    });
    if (config_->partitions) return;
    if (running_ != nullptr && running_->partitions && file.path != running_->files.partitions)
        diagnostics_->add({"E5037",
                           "the partitions file that is in force is no longer named.",
                           "Name it again. To end all isolation, write in it only: Default=0x7fff, ipoib : ALL=full;",
                           {.file = config_->files.options}});
    config_->last_partitions = earlier;
    if (has_errors(in_record)) assume_closed_partitions();
    if (file.may_be_absent) report_unread_partitions();
}

// partitions.applied exists but is unreadable. The fabric was partitioned, but nobody knows how, so grant the least.
void FileReader::assume_closed_partitions() {
    const std::string path = applied_partitions_path(*config_);
    Diagnostics ignored;
    config_->last_partitions =
        std::make_shared<PartitionPolicy>(read_policy_text(path, "Default=0x7fff, ipoib : ALL=limited;", ignored));
    diagnostics_->add({"W5141",
                       "cannot be read, and there is no partitions file, so a port that shows no keys gets no rights.",
                       "Name the partitions file with -P.",
                       {.file = path}});
}

void FileReader::report_unread_partitions() {
    std::vector<std::string> paths;
    for (const UsualFolders::Copy& copy : folders_.copies_of(partitions_name)) paths.push_back(copy.path);
    const std::string beside = std::filesystem::path(config_->files.options).replace_filename(partitions_name);
    if (const auto text = (*read_)(beside, policy_file_limit); paths.empty() && text && *text) paths.push_back(beside);
    if (!paths.empty())
        diagnostics_->add({"W5142",
                           fmt::format("is not read: the partitions are looked for in {}, which does not exist.",
                                       config_->files.partitions),
                           "If these are the fabric's partitions, name the file with -P or partition_config_file.",
                           {.file = paths[0]}});
}

// A QoS policy with an error is dropped whole: without the faulty rule, later rules would match other paths.
void FileReader::read_qos_file() {
    const Wanted file = locate(config_->files.qos_policy, "qos_policy_file", "qos-policy.conf", Role::tuning);
    if (const auto text = fetch(file)) {
        Diagnostics found;
        Source source(file.path, *text, found);
        QosPolicy policy = read_qos_policy(source, partitions_of(*config_));
        if (!source.has_errors()) config_->qos_policy = std::make_shared<QosPolicy>(std::move(policy));
        for (const Diagnostic& diagnostic : found) diagnostics_->add_tolerable(diagnostic, without_the_file);
    }
    diagnostics_->add(find_dead_sls(*config_));
}

void FileReader::refuse_cut_options() {
    std::string earlier = running_ != nullptr ? running_->files.options_text : "";
    if (running_ == nullptr) {
        // The first line of options.applied names the manager's port. Ignore a record that a manager on another port
        // wrote.
        const auto record = (*read_)(applied_options_path(*config_), 2 * options_limit);
        if (!record || !*record) return;
        const std::size_t end = (*record)->find('\n');
        if (config_->port_guid && (*record)->substr(0, end) != fmt::format("# {}", config_->port_guid)) return;
        earlier = (*record)->substr(end + 1);
    }
    std::vector<std::string> lost = security_settings_cut_off(earlier, config_->files.options_text);
    std::erase_if(lost, [this](const std::string& key) {
        const auto place = places_->find(key);
        // Nothing is lost if a flag gives the setting. Nor if there is now no partitions file at all: ports then keep
        // their P_Keys.
        return (place != places_->end() && place->second.file.empty()) ||
               (key == "partition_config_file" && !config_->partitions);
    });
    if (!lost.empty())
        diagnostics_->add(
            {"E5050",
             fmt::format(
                 "seems cut short or missing: unlike the options last applied, it does not give {} on a whole line.",
                 fmt::join(lost, ", ")),
             fmt::format("Restore it; {} has a copy. If you mean the change, end the file with a line: # end",
                         applied_options_path(running_ != nullptr ? *running_ : *config_)),
             {.file = config_->files.options}});
}

}  // namespace weft
