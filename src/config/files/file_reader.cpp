// Finds and reads the options file and the files that it names, into a Config. It decides what a missing or faulty file
// means: some stop the load, and others are done without.
#include <algorithm>
#include <filesystem>

#include "config/cabling/plan_file.hpp"
#include "config/files/lists.hpp"
#include "config/files/truncation.hpp"
#include "config/loading.hpp"
#include "config/partitions/chosen_keys.hpp"
#include "config/partitions/tenants.hpp"
#include "config/qos/policy.hpp"
#include "config/qos/vl_settings.hpp"
#include "dumps/readers.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft {
namespace {

constexpr std::size_t options_limit = 1 << 20;
constexpr std::string_view options_name = "opensm.conf", partitions_name = "partitions.conf";
constexpr std::string_view without_the_file = "Weft does without this file";

// What a file is for. A mistake in a `security` file stops the load, and one in another file can be tolerated. Only a
// file of `labels` may vanish between reloads.
enum class Role { security, tuning, labels };
struct Wanted {
    std::string path;
    Role role = Role::tuning;
    bool may_be_absent = false;
    std::size_t limit = policy_file_limit;
};

void report_other_copy(Loading& load, const UsualFolders::Copy& taken, const UsualFolders::Copy& other,
                       std::string_view name) {
    if (name == partitions_name ||
        (name == options_name && !differing_security_settings(taken.text, other.text).empty()))
        load.add({"E5048",
                  fmt::format("{} exists too, and they differ on partitions or keys.", other.path),
                  fmt::format("Name the right one with {}. Red Hat's OpenSM reads /etc/rdma; Debian's and "
                              "NVIDIA's read /etc/opensm.",
                              name == options_name ? "-F" : "-P"),
                  {.file = taken.path}});
    else
        load.add({"W5049",
                  fmt::format("is not read, since {} comes first.", taken.path),
                  "If it is the right one, name it with its flag.",
                  {.file = other.path}});
}

Wanted locate(Loading& load, std::string& path, const std::string& key, std::string_view name, Role role) {
    // An options file written by `opensm -c` names every file at its default path, whether or not it exists, so such a
    // file may be absent. Any other path, and any path on the command line, was typed by someone who expects a file
    // there.
    if (const auto place = load.places.find(key); place != load.places.end())
        return {path, role, !place->second.file.empty() && load.folders.is_usual(path, name)};
    // A reload keeps to the file in use, even if another usual folder now has one of that name.
    for (const std::string& old : load.running != nullptr ? load.running->files.read : std::vector<std::string>())
        if (load.folders.is_usual(old, name)) return {path = old, role};

    const std::vector<UsualFolders::Copy> copies = load.folders.copies_of(name);
    path = copies.empty() ? load.folders.first_path(name) : copies[0].path;
    const bool is_certain = load.options_show_folder && path == load.folders.first_path(name);
    for (const UsualFolders::Copy& copy : copies)
        if (!is_certain && copy.text != copies[0].text) report_other_copy(load, copies[0], copy, name);
    return {path, role, true};
}

void report_absent(Loading& load, const Wanted& file) {
    // Launch scripts name the usual options file, which most packages do not ship.
    if (file.role == Role::security && !load.folders.is_usual(file.path, options_name))
        load.add({"E5035",
                  "does not exist.",
                  "Correct the name, or restore the file: it may hold partitions or keys.",
                  {.file = file.path}});
    else
        load.add({"W5036",
                  "does not exist, so Weft does without it.",
                  "Check the name, or remove the option that gives it.",
                  {.file = file.path}});
}

std::optional<std::string> fetch(Loading& load, const Wanted& file) {
    if (file.path.empty()) return std::nullopt;
    auto text = load.read(file.path, file.limit);
    if (!text) {
        if (file.role == Role::security)
            load.add(text.error());
        else
            load.add_tolerable(text.error(), without_the_file);
        return std::nullopt;
    }
    const bool was_in_use = load.running != nullptr && std::ranges::count(load.running->files.read, file.path) > 0;
    if (*text && !trimmed(**text).empty()) {
        load.config.files.read.push_back(file.path);
        if (file.limit == policy_file_limit && file.path != load.config.files.registrations)
            load.config.files.texts[file.path] = std::make_shared<const std::string>(**text);
    } else if (was_in_use && file.role != Role::labels) {
        load.add({"E5034",
                  "was in use, and is now empty or gone.",
                  file.role == Role::security ? "Put it back: it may hold partitions or keys."
                                              : "Put it back, or set the option that names it to (null).",
                  {.file = file.path}});
        return std::nullopt;
    } else if (!*text && !file.may_be_absent) {
        report_absent(load, file);
    }
    return *std::move(text);
}

void parse_file(Loading& load, const Wanted& file, const std::function<void(Source&)>& reader) {
    const auto text = fetch(load, file);
    if (!text) return;
    Source source(file.path, *text, load.found);
    reader(source);
}

template <class T>
void read_whole(Loading& load, const Wanted& file, Result<T> (*reader)(std::string_view, const std::string&),
                std::shared_ptr<const T>& field) {
    const auto text = fetch(load, file);
    if (!text) return;
    if (auto content = reader(*text, file.path))
        field = std::make_shared<T>(*std::move(content));
    else
        load.add_tolerable(content.error(), without_the_file);
}

void read_cabling_file(Loading& load) {
    const std::string& path = load.config.files.cabling_plan;
    const auto text = fetch(load, {path});
    if (!text) return;
    if (auto plan = read_cabling_plan(*text, path))
        load.config.cabling_plan = std::make_shared<const CablingPlan>(*std::move(plan));
    else
        for (const Diagnostic& error : plan.error()) load.add_tolerable(error, without_the_file);
}

// partitions.applied exists but is unreadable. The fabric was partitioned, but nobody knows how, so grant the least.
void assume_closed_partitions(Loading& load) {
    const std::string path = applied_partitions_path(load.config);
    Diagnostics ignored;
    load.config.last_partitions =
        std::make_shared<PartitionPolicy>(read_policy_text(path, "Default=0x7fff, ipoib : ALL=limited;", ignored));
    load.add({"W5141",
              "cannot be read, and there is no partitions file, so a port that shows no keys gets no rights.",
              "Name the partitions file with -P.",
              {.file = path}});
}

void report_unread_partitions(Loading& load) {
    std::vector<std::string> paths;
    for (const UsualFolders::Copy& copy : load.folders.copies_of(partitions_name)) paths.push_back(copy.path);
    const std::string beside = std::filesystem::path(load.config.files.options).replace_filename(partitions_name);
    if (const auto text = load.read(beside, policy_file_limit); paths.empty() && text && *text) paths.push_back(beside);
    if (!paths.empty())
        load.add({"W5142",
                  fmt::format("is not read: the partitions are looked for in {}, which does not exist.",
                              load.config.files.partitions),
                  "If these are the fabric's partitions, name the file with -P or partition_config_file.",
                  {.file = paths[0]}});
}

// A QoS policy with an error is dropped whole: without the faulty rule, later rules would match other paths.
void read_qos_file(Loading& load) {
    const Wanted file = locate(load, load.config.files.qos_policy, "qos_policy_file", "qos-policy.conf", Role::tuning);
    if (const auto text = fetch(load, file)) {
        Diagnostics found;
        Source source(file.path, *text, found);
        QosPolicy policy = read_qos_policy(source, partitions_of(load.config));
        if (!source.has_errors()) load.config.qos_policy = std::make_shared<QosPolicy>(std::move(policy));
        for (const Diagnostic& diagnostic : found) load.add_tolerable(diagnostic, without_the_file);
    }
    load.add(find_dead_sls(load.config));
}

// The first line of options.applied is "# GUID PATH": the manager's port, and its partitions file if it had one.
struct AppliedOptions {
    std::string partitions_path, text;
};

// None if there is no record, or a manager on another port wrote it.
std::optional<AppliedOptions> read_applied_options(Loading& load) {
    const auto record = load.read(applied_options_path(load.config), 2 * options_limit);
    if (!record || !*record) return std::nullopt;
    const std::string heading = fmt::format("# {} ", load.config.port_guid);
    const std::size_t end = (*record)->find('\n');
    if (end < heading.size() || end == std::string::npos || (load.config.port_guid && !(*record)->starts_with(heading)))
        return std::nullopt;
    return AppliedOptions{(*record)->substr(heading.size(), end - heading.size()), (*record)->substr(end + 1)};
}

// Where the partitions came from last time, if this is a start that found its file without being told of it.
std::string last_partitions_path(Loading& load, const Wanted& file) {
    const auto record = load.running == nullptr && file.may_be_absent ? read_applied_options(load) : std::nullopt;
    return record ? record->partitions_path : "";
}

// Names only the first such entry, since one setting mends them all.
void report_unmanaged_virtual_ports(Loading& load) {
    if (load.config.virtual_ports.are_managed()) return;
    for (const Partition& partition : load.config.partitions->partitions()) {
        const auto member = std::ranges::find(partition.members, Member::Kind::virtual_ports, &Member::kind);
        if (member == partition.members.end()) continue;
        return load.add({"W5119",
                         fmt::format("{} admits virtual ports, which are not managed, so that entry adds no member.",
                                     partition.title()),
                         "If the site has virtual functions, write: virt_enabled 2",
                         {load.config.files.partitions, member->line}});
    }
}

void read_partitions_file(Loading& load) {
    std::shared_ptr<const PartitionPolicy> earlier;
    Diagnostics in_record;
    if (load.running != nullptr)
        earlier = load.running->partitions ? load.running->partitions : load.running->last_partitions;
    else if (const auto text = load.read(applied_partitions_path(load.config), 2 * policy_file_limit); !text)
        in_record.push_back(text.error());
    else if (*text)
        earlier = std::make_shared<PartitionPolicy>(
            read_policy_text(applied_partitions_path(load.config), **text, in_record));

    const Wanted file =
        locate(load, load.config.files.partitions, "partition_config_file", partitions_name, Role::security);
    parse_file(load, file, [&](Source& source) {
        load.config.partitions = std::make_shared<PartitionPolicy>(
            read_partitions(source, load.config.routing.qos, earlier.get(), load.tenants));
        if (load.tenants != nullptr && !source.has_errors())
            for (const Diagnostic& clash : find_tenant_clashes(load.config, *load.tenants))
                load.add_tolerable(clash, "the file has the key, and the tenant is suspended");
        if (source.has_errors() || !earlier) return;
        for (const auto& found :
             {find_cut_partitions(*earlier, *load.config.partitions, file.path),
              find_other_partitions(*earlier, *load.config.partitions, last_partitions_path(load, file), file.path),
              find_unshared_keys(*load.config.partitions, file.path)})
            if (found) load.add(*found);
    });
    if (load.config.partitions) return report_unmanaged_virtual_ports(load);
    if (load.running != nullptr && load.running->partitions && file.path != load.running->files.partitions)
        load.add({"E5037",
                  "the partitions file that is in force is no longer named.",
                  "Name it again. To end all isolation, write in it only: Default=0x7fff, ipoib : ALL=full;",
                  {.file = load.config.files.options}});
    load.config.last_partitions = earlier;
    if (has_errors(in_record)) assume_closed_partitions(load);
    if (file.may_be_absent) report_unread_partitions(load);
}

}  // namespace

bool read_options(Loading& load) {
    Wanted file = locate(load, load.config.files.options, "-F, --config", options_name, Role::security);
    file.limit = options_limit;
    const auto text = fetch(load, file);
    if (!text) return false;
    load.config.files.options_text = *text;
    const bool is_only_copy = load.places.contains("-F, --config") || load.folders.copies_of(options_name).size() == 1;
    load.options_show_folder = load.folders.prefer_folder_of(file.path) && is_only_copy;
    if (trimmed(*text).empty() && file.path != "/dev/null")
        load.add({"W5039",
                  "is empty, so every setting has its default.",
                  "If it was meant to name partitions or keys, restore it and restart.",
                  {.file = file.path}});
    return true;
}

// These files only tune a routing that is verified anyway, so a missing one does not keep the fabric down.
void read_routing_files(Loading& load) {
    RoutingOptions& routing = load.config.routing;
    for (const auto& entry : {std::pair{&routing.roots, GuidColumns::none},
                              {&routing.compute_nodes, GuidColumns::none},
                              {&routing.io_nodes, GuidColumns::none},
                              {&routing.routing_order, GuidColumns::none},
                              {&routing.switch_ids, GuidColumns::id},
                              {&routing.ignored_ports, GuidColumns::port},
                              {&routing.hop_weights, GuidColumns::port_and_weight},
                              {&routing.port_search_orders, GuidColumns::ports}}) {
        GuidList& list = *entry.first;
        parse_file(load, {list.file}, [&](Source& source) { list.entries = read_guid_list(source, entry.second); });
        if (list.entries.empty()) list.file.clear();
    }
    read_whole(load, {.path = load.config.files.tables, .limit = dump_file_limit}, read_tables, routing.stored_tables);
    read_whole(load, {.path = load.config.files.hops, .limit = dump_file_limit}, read_hop_matrix, routing.stored_hops);
    if (std::ranges::count(routing.engines, "torus-2QoS") > 0)
        read_whole(load, {locate(load, load.config.files.torus, "torus_config", "torus-2QoS.conf", Role::tuning).path},
                   read_torus_layout, routing.torus);
}

void read_policy_files(Loading& load) {
    Config::Files& files = load.config.files;
    read_partitions_file(load);
    if (load.config.routing.qos) read_qos_file(load);
    parse_file(load, locate(load, files.prefix_routes, "prefix_routes_file", "prefix-routes.conf", Role::tuning),
               [&](Source& source) { load.config.prefix_routes = read_prefix_routes(source); });
    // The SA dump is read only at start-up: by the time of a reload, the daemon may itself have rewritten it.
    if (load.running == nullptr) load.config.registrations = fetch(load, {files.registrations}).value_or("");
    parse_file(load, {files.node_names, Role::labels},
               [&](Source& source) { load.config.node_names = read_node_names(source); });
    read_cabling_file(load);
}

void refuse_cut_options(Loading& load) {
    std::string earlier = load.running != nullptr ? load.running->files.options_text : "";
    if (load.running == nullptr) {
        const auto record = read_applied_options(load);
        if (!record) return;
        earlier = record->text;
    }
    std::vector<std::string> lost = security_settings_cut_off(earlier, load.config.files.options_text);
    std::erase_if(lost, [&](const std::string& key) {
        const auto place = load.places.find(key);
        // Nothing is lost if a flag gives the setting. Nor if there is now no partitions file at all: ports then keep
        // their P_Keys.
        return (place != load.places.end() && place->second.file.empty()) ||
               (key == "partition_config_file" && !load.config.partitions);
    });
    if (!lost.empty())
        load.add(
            {"E5050",
             fmt::format(
                 "seems cut short or missing: unlike the options last applied, it does not give {} on a whole line.",
                 fmt::join(lost, ", ")),
             fmt::format("Restore it; {} has a copy. If you mean the change, end the file with a line: # end",
                         applied_options_path(load.running != nullptr ? *load.running : load.config)),
             {.file = load.config.files.options}});
}

}  // namespace weft
