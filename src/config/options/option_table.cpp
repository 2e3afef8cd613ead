#include "config/options/option_table.hpp"

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"
#include "config/options/congestion_values.hpp"
#include "config/options/listen_address.hpp"
#include "wire/congestion.hpp"
#include "wire/counter.hpp"

namespace weft {
namespace {

using namespace value;
using enum Effect;

class Table {
public:
    explicit Table(Config& config) : unused_(&config.unused_settings) {}

    void topic(std::string_view name) { topic_ = name; }

    // `names` lists the key and the flags, as in "lmc -l --lmc N". A word in capitals names the flags' argument. For
    // flags without one, "=FALSE" gives the value that they imply.
    void add(Effect effect, std::string_view names, Value value, std::string_view help) {
        Option option{.topic = topic_, .value = std::move(value), .help = std::string(help), .effect = effect};
        for (const std::string_view name : words(names)) {
            if (name.starts_with("--"))
                option.long_flags.emplace_back(name.substr(2));
            else if (name[0] == '-')
                option.letter = name[1];
            else if (name[0] == '=')
                option.implied = name.substr(1);
            else if (name[0] <= 'Z')
                option.argument = name;
            else
                option.key = name;
        }
        rows.push_back(std::move(option));
    }

    // Adds a key of OpenSM's that Weft accepts but does not act on. Its value is only kept as text.
    void unused(Effect effect, std::string_view names, std::string_view initial, std::string_view help) {
        const std::string_view key = words(names).front();
        add(effect, names,
            {"any text",
             [settings = unused_, key](std::string_view given) {
                 (*settings)[std::string(key)] = given;
                 return !given.empty() && given.find_first_of("\r\n") == std::string_view::npos;
             },
             [settings = unused_, key, initial] {
                 const auto found = settings->find(key);
                 return found == settings->end() ? std::string(initial) : found->second;
             },
             key.ends_with("_key")},
            help);
    }

    // Adds the keys of a feature that Weft lacks, written "key=default" with semicolons between.
    void missing_feature(std::string_view settings, std::string_view help) {
        for (const std::string_view setting : words(settings, ";")) {
            const Halves halves = divide(setting, "=");
            unused(absent, halves.before, halves.after, help);
        }
    }

    std::vector<Option> rows;

private:
    decltype(Config::unused_settings)* unused_;
    std::string_view topic_;
};

Value debug_switch(Config& config) {
    const auto set = [&config](std::string_view given) {
        config.ignore_other_managers |= given == "0";
        config.disable_multicast |= given == "3";
        return parse_c_number(given).has_value();
    };
    return {"a number", set, [] { return ""; }};
}

void add_process(Table& table, Loaded& loaded) {
    Config& config = loaded.config;
    table.topic("The process");
    table.add(at_start, "-h --help", action([&] { loaded.request = Request::help; }), "Print the flags and exit.");
    table.add(at_start, "--version", action([&] { loaded.request = Request::version; }), "Print the version and exit.");
    table.add(at_start, "-F --config FILE", text(config.files.options),
              "The options file. Flags win over it. It and the default policy files are also looked for in /etc/rdma, "
              "/etc/ofed and /usr/local/etc/opensm.");
    table.add(at_start, "-c --create-config FILE", text(loaded.create_config_path),
              "Write an options file that holds the present settings, and exit.");
    table.add(at_start, "guid -g --guid HEX", number(config.port_guid, 0, UINT64_MAX, 16),
              "The local port to manage the fabric from. 0 takes the first usable InfiniBand port.");
    table.add(at_start, "-o --once", boolean(config.once), "Bring the fabric up, then exit and leave it running.");
    table.add(at_start, "--dry-run --dry_run", boolean(loaded.dry_run),
              "Read the fabric, print what taking it over would write, and write nothing. Not in OpenSM.");
    table.add(at_start, "daemon -B --daemon", boolean(config.background),
              "Detach from the terminal, unless a systemd unit of Type=notify runs weftd.");
    table.add(at_start, "-J --pidfile FILE", text(config.pid_file), "Keep the process ID in this file while running.");
    table.add(at_start, "-d --debug N", debug_switch(config),
              "0 sets ignore_other_sm and 3 sets disable_multicast. Other numbers are not needed.");
    table.unused(not_needed, "exit_on_fatal -y --stay_on_fatal =FALSE", "TRUE",
                 "A duplicate GUID or a bad link sets one node aside and never ends the manager.");
    table.unused(not_needed, "single_thread", "FALSE", "SA queries always have one thread to themselves.");
    table.unused(not_needed, "fsync_high_avail_files", "TRUE", "State files are always synced, and replaced whole.");
}

void add_logging(Table& table, Config& config) {
    table.topic("Logs and dumps");
    table.add(at_start, "log_file -f --log_file FILE", text(config.log_file),
              "Where the log goes: a file, stdout or stderr.");
    table.add(at_start, "log_flags -D --D MASK", number(config.log_flags, 0, 255, 2),
              "What to log: 0x01 warnings and errors, 0x02 progress, any higher bit detail. 0x40 also writes the "
              "routing dumps.");
    table.add(at_start, "-v --verbose", action([&] { config.log_flags = config.log_flags << 1 | 1; }),
              "Turn on the next bit of log_flags.");
    table.add(at_start, "-V --V", action([&] { config.log_flags = 0xFF; }), "Turn on all of log_flags.");
    table.add(at_start, "log_max_size -L --log_limit MB", number(config.log_limit_megabytes, 0, UINT32_MAX),
              "At this size the log is renamed and a new one begun; one old log is kept. 0 is no limit.");
    table.add(at_start, "accum_log_file -e --erase_log_file =FALSE", boolean(config.keep_log),
              "Append to the log of earlier runs. The flag starts an empty log instead.");
    table.add(at_start, "log_prefix --log_prefix TEXT", text(config.syslog_prefix), "Put before each line in syslog.");
    table.add(live, "dump_files_dir --dump_files_dir FOLDER", text(config.dump_folder),
              "Where dumps go. OSM_TMP_DIR sets the default.");
    table.add(live, "node_name_map_name", text(config.files.node_names),
              "A file of node GUIDs and quoted names, which messages use in place of the nodes' descriptions.");
    table.unused(not_needed, "force_log_flush", "FALSE", "Every line is flushed.");
    table.unused(not_needed, "per_module_logging_file", "/etc/opensm/per-module-logging.conf",
                 "It names OpenSM's source files. Select Weft's messages by their codes.");
}

void add_wire(Table& table, Config& config) {
    table.topic("Sweeps and packets");
    table.add(live, "sweep_interval -s --sweep SECONDS", number(config.sweep_interval, 0, 1'000'000),
              "How often to look for changes that no trap announced. 0 relies on traps alone.");
    table.add(live, "force_heavy_sweep", boolean(config.always_sweep_fully), "Read every port in every sweep.");
    table.add(live, "sweep_on_trap", boolean(config.sweep_on_trap),
              "Act on a trap at once. FALSE leaves the change to the next sweep.");
    table.add(live, "transaction_timeout -t --timeout MS", number(config.timeout, 1, 600'000),
              "How long to wait for a reply, in milliseconds.");
    table.add(live, "transaction_retries --retries N", number(config.retries, 0, 1000),
              "How often to repeat a request that got no reply.");
    table.add(live, "max_wire_smps -n --maxsmps N", number(config.window, 0, INT32_MAX),
              "The most SMPs in flight, up to 128; 0 means that too. Below it, the number follows the losses.");
    table.add(live, "max_wire_smps_per_device --max_wire_smps_per_device N", number(config.device_window, 1, 1024),
              "The most SMPs in flight to one device. Not in OpenSM.");
    constexpr std::string_view own_window = "A silent device fills only its own share of the window.";
    table.unused(not_needed, "max_wire_smps2", "4", own_window);
    table.unused(not_needed, "max_smps_timeout", "600000", own_window);
    table.unused(not_needed, "long_transaction_timeout", "500", "Each retry waits longer than the one before.");
    table.unused(not_needed, "babbling_port_policy", "FALSE",
                 "Repeated traps are merged, and a flapping cable is held out of routing until it is quiet.");
}

void add_managers(Table& table, Config& config) {
    table.topic("Other managers");
    table.add(live, "sm_priority -p --priority N", number(config.priority, 0, 15),
              "The manager with the highest priority is master; among equals, the one with the lowest GUID.");
    table.add(live, "sm_key -k --smkey HEX", key(config.sm_key), "Only managers that share this key cooperate.");
    table.add(live, "sminfo_polling_timeout", number(config.master_poll_interval, 1, 3'600'000),
              "How often a standby polls the master, in milliseconds.");
    table.add(live, "polling_retry_number", number(config.master_poll_tries, 0, 1000),
              "How many of those polls may go unanswered before it takes over.");
    table.add(live, "allowed_sm_guids --allowed_sm_guids GUIDS", guids(config.allowed_managers),
              "The ports whose managers may take over. By default any may; 0 is none. Not in OpenSM.");
    table.add(live, "ignore_other_sm", boolean(config.ignore_other_managers),
              "Be master even if another manager is. Two masters corrupt a fabric.");
    table.add(at_start, "sm_inactive -I --inactive", boolean(config.start_inactive),
              "Do nothing until an SMInfo request says to.");
}

void add_addresses(Table& table, Config& config) {
    table.topic("Addresses");
    table.add(at_start, "subnet_prefix --subnet_prefix HEX", number(config.subnet_prefix, 0, UINT64_MAX, 16),
              "The upper half of every port's GID.");
    table.add(at_start, "lmc -l --lmc N", number(config.lmc, 0, 7), "Give each host 2^N LIDs, for as many paths.");
    table.add(at_start, "lmc_esp0", boolean(config.lmc_on_enhanced_port0),
              "Apply lmc to a switch's enhanced port 0 too.");
    table.add(at_start, "reassign_lids -r --reassign_lids", boolean(config.reassign_lids),
              "Number all ports afresh at start-up. This breaks running connections.");
    table.add(at_start, "honor_guid2lid_file -x --honor_guid2lid", boolean(config.prefer_stored_lids),
              "On taking over from another master, prefer guid2lid to the LIDs that ports hold.");
}

void add_routing(Table& table, Config& config) {
    RoutingOptions& routing = config.routing;
    table.topic(routing_topic);
    table.add(live, "routing_engine -R --routing_engine ENGINES", engine_names(routing),
              "Engines to try in order. The last resort is auto, unless the list holds no_fallback.");
    table.add(live, "allow_credit_loops --allow_credit_loops", boolean(routing.allow_credit_loops),
              "Accept a routing that can deadlock. Not in OpenSM.");
    table.add(live, "qos -Q --qos", boolean(routing.qos),
              "Program SL2VL and VL arbitration, read the QoS policy, and let engines use several VLs.");
    table.add(live, "root_guid_file -a --root_guid_file FILE", text(routing.roots.file),
              "The top switches of a tree, one GUID a line.");
    table.add(live, "cn_guid_file -u --cn_guid_file FILE", text(routing.compute_nodes.file),
              "The compute nodes' ports, one GUID a line.");
    table.add(live, "io_guid_file -G --io_guid_file FILE", text(routing.io_nodes.file),
              "The I/O nodes' ports, one GUID a line.");
    table.add(live, "max_reverse_hops -H --max_reverse_hops N", number(routing.max_reverse_hops, 0, 65535),
              "How many hops against the tree's direction a route to an I/O node should need.");
    table.add(live, "connect_roots -z --connect_roots", boolean(routing.connect_roots),
              "Ask for routes between top switches. Weft makes them anyway, without a credit loop.");
    table.add(live, "ids_guid_file -m --ids_guid_file FILE", text(routing.switch_ids.file),
              "Lines of a switch GUID and a number, which breaks ties between switches of one rank.");
    table.add(live, "guid_routing_order_file -X --guid_routing_order_file FILE", text(routing.routing_order.file),
              "Port GUIDs to route first, in this order.");
    table.add(live, "port_prof_ignore_file -i --ignore_guids --ignore-guids FILE", text(routing.ignored_ports.file),
              "Lines of a node GUID and a port: routes to that end port are left out of balancing.");
    table.add(live, "hop_weights_file -w --hop_weights_file FILE", text(routing.hop_weights.file),
              "Lines of a switch GUID, a port and the cost of leaving by it, where that is not 1.");
    table.add(live, "port_search_ordering_file -O --port_search_ordering_file --dimn_ports_file FILE",
              text(routing.port_search_orders.file), "Lines of a switch GUID and its ports in the order to try them.");
    table.add(live, "scatter_ports --scatter-ports SEED", number(routing.scatter_seed, 0, UINT32_MAX),
              "Choose among equally good ports at random, from this seed. 0 takes them in turn.");
    table.add(live, "port_shifting --port-shifting", boolean(routing.port_shifting),
              "Begin each round over equally good ports one port later than the last.");
    table.add(live, "guid_routing_order_no_scatter --guid_routing_order_no_scatter",
              boolean(routing.scatter_spares_ordered),
              "Leave the ports of guid_routing_order_file out of scatter_ports.");
    table.add(live, "nue_max_num_vls --nue_max_num_vls N", number(routing.nue_max_vls, 0, 255),
              "The most VLs that nue may use. 0 is all that the fabric has.");
    table.add(live, "lash_start_vl --lash_start_vl N", number(routing.lash_first_vl, 0, 14),
              "The first VL that lash uses.");
    table.add(live, "do_mesh_analysis --do_mesh_analysis", boolean(routing.mesh_analysis),
              "Let lash recognise a mesh or torus, which then needs fewer VLs.");
    table.add(live, "torus_config --torus_config FILE", text(config.files.torus), "The layout for torus-2QoS.");
    table.add(live, "lfts_file -U --lfts_file FILE", text(config.files.tables), "LFTs for the file engine.");
    table.add(live, "lid_matrix_dump_file -M --lid_matrix_file FILE", text(config.files.hops),
              "Hop counts for the file engine.");
    table.add(live, "job_time_limit_hours", number(config.job_time_limit, 0, 24 * 3660),
              "End a job after this long if its end is never told and its start gave no limit. 0 never does. Not in "
              "OpenSM.");
    table.unused(not_needed, "use_ucast_cache -A --ucast_cache", "FALSE",
                 "Routes that still work are always kept, and only broken ones are computed again.");
    table.unused(not_needed, "port_profile_switch_nodes", "FALSE",
                 "Routes to switches carry next to no data, and never displace routes to hosts.");
    table.unused(not_needed, "avoid_throttled_links", "FALSE", "Balancing weighs each link by its rate.");
    table.unused(not_needed, "quasi_ftree_indexing", "FALSE", "ftree takes irregular trees as they are.");
    table.unused(not_needed, "nue_include_switches", "FALSE", "Routes to switches always count against deadlock.");
}

void add_ports(Table& table, Config& config) {
    table.topic("Ports and switches");
    table.add(live, "cabling_plan_file --cabling_plan FILE", text(config.files.cabling_plan),
              "The cables that the fabric should have, as CSV or the output of ibnetdiscover. Each difference is a "
              "finding. Not in OpenSM.");
    table.add(live, "subnet_timeout", number(config.subnet_timeout, 0, 31),
              "The longest that a packet takes across the fabric, as N in 4.096 us * 2^N.");
    table.add(live, "packet_life_time", number(config.switch_lifetime, 0, 31),
              "The longest that a packet stays in a switch, in the same unit. Above 19 there is no limit.");
    table.add(live, "head_of_queue_lifetime", number(config.head_of_queue_life, 0, 31),
              "The longest that a packet waits to leave for another switch, in the same unit.");
    table.add(live, "leaf_head_of_queue_lifetime", number(config.leaf_head_of_queue_life, 0, 31),
              "The same toward a host or router.");
    table.add(live, "vl_stall_count", number(config.vl_stall_count, 0, 7),
              "After this many such timeouts in a row, a VL toward a switch counts as stalled and is emptied.");
    table.add(live, "leaf_vl_stall_count", number(config.leaf_vl_stall_count, 0, 7),
              "The same toward a host or router.");
    table.add(live, "local_phy_errors_threshold", number(config.physical_error_threshold, 0, 15),
              "The physical errors at which a port sends trap 129.");
    table.add(live, "overrun_errors_threshold", number(config.overrun_threshold, 0, 15),
              "The buffer overruns at which a port sends trap 130.");
    table.add(live, "max_op_vls", number(config.max_operational_vls, 1, 255),
              "The most data VLs on a link: 1, 2, 3, 4 and 5 mean 1, 2, 4, 8 and 15.");
    table.add(live, "force_link_width", number(config.link_widths, 0, 255),
              "The widths that switch ports may train to: the sum of 1 (1x), 2 (4x), 4 (8x), 8 (12x) and 16 (2x). "
              "255 is all, but only on ports that can run 2x, so that a width pinned by hand on an FDR or EDR switch "
              "stays; 0 leaves ports as they are.");
    table.add(live, "force_link_speed", number(config.link_speeds, 0, 15),
              "The same for speeds: 1 (SDR), 2 (DDR), 4 (QDR). 15 is all.");
    table.add(live, "force_link_speed_ext", number(config.extended_link_speeds, 0, 31),
              "The same for extended speeds: 1 (FDR), 2 (EDR), 4 (HDR), 8 (NDR). 30 is none, and 31 all.");
    table.add(live, "fdr10", number(config.fdr10, 0, 2),
              "On Mellanox switch ports that run at QDR or FDR10: 1 enables FDR10, 2 disables it, and 0 leaves it. "
              "NVIDIA's 255 follows support_mepi_speeds and mepi_enabled_speeds.");
    table.add(live, "sm_sl --sm_sl N", number(config.sm_sl, 0, 15),
              "The SL on which hosts reach the SA, unless the routing uses several VLs and so prescribes it.");
    table.add(live, "no_clients_rereg", boolean(config.no_client_reregistration),
              "Never ask hosts to join their groups and register their services again.");
    table.add(live, "use_mfttop", boolean(config.use_mft_top),
              "Tell switches the highest MLID in use, if they can take it.");
    table.unused(not_needed, "enable_quirks", "FALSE",
                 "Its one quirk lowers the MTU for PCI-X adapters; mtu-limit in "
                 "the QoS policy does the same.");
}

void add_isolation(Table& table, Config& config) {
    table.topic("Partitions and keys");
    table.add(
        live, "partition_config_file -P --Pconfig FILE", text(config.files.partitions),
        "The partitions. Without a file, a partitioned fabric keeps its keys, and any other has one open partition.");
    table.add(live, "part_enforce -Z --part_enforce WAY", enforcement(config.enforcement),
              "Which packets a switch checks on a port to a host: both, in, out or off.");
    table.add(live, "no_partition_enforcement -N --no_part_enforce", boolean(config.never_enforce),
              "An older way to say part_enforce off.");
    table.add(live, "allow_both_pkeys -W --allow_both_pkeys", boolean(config.allow_both_pkeys),
              "Let a port be a full and a limited member of one partition at once.");
    table.unused(not_needed, "keep_pkey_indexes", "TRUE", "A P_Key that a port keeps never changes its index.");
    table.add(live, "m_key", key(config.m_key), "The key without which ports refuse to be configured. 0 is none.");
    table.add(live, "m_key_per_port", boolean(config.m_key_per_port),
              "Derive a different key for each port from m_key, and protect it at level 2 at least. Not in OpenSM.");
    table.add(live, "m_key_protection_level", number(config.m_key_protection, 0, 3),
              "Without the key: 0 lets anyone read everything, 1 all but the key, 2 and 3 nothing.");
    table.add(live, "m_key_lease_period", number(config.m_key_lease_seconds, 0, 65535),
              "Seconds after a wrong key until a port that hears from no manager drops its protection. 0 is never.");
    table.add(live, "m_key_lookup", boolean(config.m_key_lookup),
              "Try the keys in guid2mkey on a port that does not take the configured one.");
    table.add(live, "sa_key", key(config.sa_key), "SA queries that carry this key see everything.");
}

void add_vl_settings(Table& table, const std::string& prefix, VlSettings& settings, std::string_view ports) {
    const auto add = [&](std::string_view name, Value value, std::string_view help) {
        table.add(live, prefix + std::string(name), std::move(value),
                  ports.empty() ? std::string(help) : fmt::format("qos_{} for {} alone.", name, ports));
    };
    add("max_vls", number(settings.max_vls, 0, 15), "The most data VLs on a port. 0 is no limit.");
    add("high_limit", high_limit(settings.high_limit),
        "How many 4 KB of high-priority data may pass before low priority gets a turn. 255 is no limit; unset is 0.");
    add("vlarb_high", weights(settings.high_priority),
        "The high-priority VL arbitration table, as VL:weight pairs. Unset, VL 0 has weight 4.");
    add("vlarb_low", weights(settings.low_priority),
        "The low-priority VL arbitration table. Unset, every VL but 0 has weight 4.");
    add("sl2vl", vl_list(settings.sl2vl),
        "The VL of each SL; VL 15 discards. Unset, SL n has VL n, and SL 15 has VL 7.");
}

void add_qos(Table& table, Config& config) {
    table.topic("Quality of service");
    table.add(live, "qos_policy_file -Y --qos_policy_file FILE", text(config.files.qos_policy),
              "The rules that give paths their SL and limits. Like all of this section, it needs qos.");
    add_vl_settings(table, "qos_", config.common_vls, "");
    add_vl_settings(table, "qos_ca_", config.adapter_vls, "hosts");
    add_vl_settings(table, "qos_sw0_", config.port0_vls, "switches' enhanced port 0");
    add_vl_settings(table, "qos_swe_", config.switch_vls, "switches' external ports");
    add_vl_settings(table, "qos_rtr_", config.router_vls, "routers");
    table.add(live, "use_optimized_slvl", boolean(config.use_optimised_sl2vl),
              "Write many of a switch's SL2VL tables in one packet, if it can take that.");
    table.unused(not_needed, "suppress_sl2vl_mad_status_errors", "FALSE", "A repeated error is said once and counted.");
}

void add_virtual_ports(Table& table, Config& config) {
    VirtualPortOptions& options = config.virtual_ports;
    table.topic("Virtual ports");
    table.add(live, "virt_enabled", number(options.mode, 0, 2),
              "0 leaves the virtual ports of SR-IOV adapters alone, 1 disables them, and 2 manages them. This is "
              "unproven on hardware. Like all of this section, it is a key of NVIDIA's manager. Not in OpenSM.");
    table.add(live, "virt_max_ports_in_process", number(options.ports_at_once, 0, UINT32_MAX),
              "How many physical ports have their virtual ports read or written at once. 0 is all. Not in OpenSM.");
    table.add(live, "virt_default_hop_limit", number(options.hop_limit, 0, 255),
              "The hop limit of a path with a virtual port at either end. Above 1, hosts send a GRH, without which a "
              "virtual port that shares a LID gets nothing. Not in OpenSM.");
    table.add(live, "enable_virt_rec_ext", boolean(options.listed_in_records),
              "NodeRecord and PortInfoRecord also list the virtual ports that have their own LID. Not in OpenSM.");
}

void add_administration(Table& table, Config& config) {
    table.topic("Subnet administration");
    table.add(live, "sa_groups_per_port", number(config.groups_per_port, 1, UINT32_MAX),
              "The most multicast groups that one port may be in. Not in OpenSM.");
    table.add(live, "sa_services_per_port", number(config.services_per_port, 1, UINT32_MAX),
              "The most services that one port may register. Not in OpenSM.");
    table.add(live, "sa_subscriptions_per_port", number(config.subscriptions_per_port, 1, UINT32_MAX),
              "The most event subscriptions that one port may hold. Not in OpenSM.");
    table.add(live, "consolidate_ipv6_snm_req --consolidate_ipv6_snm_req", boolean(config.share_solicited_node_lids),
              "Let a partition's IPv6 solicited-node groups share one MLID.");
    table.add(live, "disable_multicast", boolean(config.disable_multicast), "Route no multicast.");
    table.add(live, "mcgroup_join_validation", boolean(config.validate_joins),
              "Refuse a join whose parameters are not the group's.");
    table.add(live, "ipoib_mcgroup_creation_validation", boolean(config.validate_ipoib_groups),
              "Refuse a new IP group whose parameters are not those of its broadcast group.");
    table.unused(not_needed, "drop_event_subscriptions", "FALSE",
                 "A port that leaves always loses its subscriptions and services.");
    table.add(live, "use_original_extended_sa_rates_only", boolean(config.original_rates_only),
              "Answer with no rate code above 18 (300 Gb/s), for old hosts.");
    table.add(live, "sm_assigned_guid", number(config.alias_guid_byte, 0, 255, 2),
              "A byte that sets the alias GUIDs made in this subnet apart from those of others.");
    table.add(live, "prefix_routes_file --prefix_routes_file FILE", text(config.files.prefix_routes),
              "Lines of another subnet's prefix and the router port that leads there. Either may be *.");
    table.add(at_start, "sa_db_file -S --sadb_file FILE", text(config.files.registrations),
              "An opensm-sa.dump whose groups, services and subscriptions to start with.");
    table.add(live, "sa_db_dump", boolean(config.dump_registrations), "Keep opensm-sa.dump current.");
    table.unused(not_needed, "max_msg_fifo_timeout", "10000", "Queries do not wait for sweeps or routing.");
}

Value listen_address(std::string& field) {
    const Value plain = text(field);
    const auto set = [plain](std::string_view given) {
        return (given == none || parse_listen_address(given)) && plain.set(given);
    };
    return {"an address and a port, like 127.0.0.1:9315 or 0.0.0.0:9315", set, plain.get};
}

Value peer_urls(std::vector<std::string>& field) {
    const auto set = [&field](std::string_view given) {
        constexpr std::size_t most_peers = 16;
        std::vector<std::string> urls;
        for (const std::string_view word : words(given == none ? "" : given, ", \t")) {
            const auto url = parse_url(word);
            if (!url) return false;
            if (std::ranges::count(urls, url->text) == 0) urls.push_back(url->text);
        }
        if (urls.size() > most_peers || given.empty()) return false;
        field = std::move(urls);
        return true;
    };
    return {"up to 16 URLs, like http://10.0.0.2:9315 or https://sm2:9315", set,
            [&field] { return field.empty() ? std::string(none) : fmt::to_string(fmt::join(field, ",")); }};
}

void add_api(Table& table, Config& config) {
    ApiOptions& api = config.api;
    table.topic("The API");
    table.add(at_start, "api_socket --socket PATH", text(api.socket),
              "The Unix socket for `weft` and the API: weft.sock in the cache folder, unless this names another or "
              "is off. Not in OpenSM.");
    table.add(at_start, "api_socket_group --socket_group GROUP", text(api.socket_group),
              "A group whose members may use the socket, and so steer the fabric. Not in OpenSM.");
    table.add(at_start, "api_listen --listen ADDRESS:PORT", listen_address(api.listen),
              "Serve the API, the metrics and the web page on TCP too. Beyond loopback, all but /metrics needs the "
              "token. Not in OpenSM.");
    table.add(
        at_start, "api_token_file --token_file FILE", text(api.token_file),
        "A file that holds the token with which a TCP client may act, and read from beyond loopback. Without one, "
        "none may. Not in OpenSM.");
    table.add(at_start, "api_open_reads --open_reads", boolean(api.open_reads),
              "Let anyone who can connect read without the token: the topology, every partition's members and the log. "
              "Not in OpenSM.");
    table.add(at_start, "api_trusted_network --trusted_network", boolean(api.trusted_network),
              "Take the token without TLS beyond loopback too. Whoever can listen on that network can then steer the "
              "fabric. Not in OpenSM.");
    table.add(at_start, "api_tls_certificate --tls_certificate FILE", text(api.certificate_file),
              "A PEM certificate chain. With it, TCP clients must use TLS. Not in OpenSM.");
    table.add(at_start, "api_tls_key --tls_key FILE", text(api.private_key_file),
              "Its private key, if that is in another file. Not in OpenSM.");
    table.add(at_start, "api_host_names --host_names NAMES", text(api.host_names),
              "The DNS names by which TCP clients call this host, with commas between. Its own name, localhost and "
              "IP addresses always work. Not in OpenSM.");
    table.add(at_start, "api_peer --peer URL", peer_urls(api.peers),
              "Where another manager of this fabric listens. Managers that name each other, and share the token, keep "
              "one policy and one state. It may be repeated. Not in OpenSM.");
    table.rows.back().adds_up = true;
    table.add(at_start, "api_peer_ca_file --peer_ca_file FILE", text(api.peer_ca_file),
              "The PEM certificates that vouch for https peers. By default, the system's and this manager's own. "
              "Not in OpenSM.");
}

value::Value zero_is_default(value::Value number, std::uint64_t standard) {
    number.set = [set = number.set, standard](std::string_view text) {
        return set(value::same(text, "0") ? std::to_string(standard) : text);
    };
    return number;
}

void add_counters(Table& table, PerformanceOptions& options) {
    table.topic("Counters");
    table.add(live, "perfmgr --perfmgr", boolean(options.enabled), "Read every port's counters while master.");
    table.add(live, "perfmgr_sweep_time_s --perfmgr_sweep_time_s SECONDS",
              zero_is_default(number(options.interval, 1, UINT16_MAX), PerformanceOptions{}.interval.count()),
              "How often to read them. 0 means the default.");
    table.add(live, "perfmgr_max_outstanding_queries",
              zero_is_default(number(options.window, 1, UINT32_MAX), PerformanceOptions{}.window),
              "The most queries in flight. 0, or more than 64, counts as 64.");
    table.add(live, "perfmgr_max_queries_per_device", number(options.device_window, 1, 64),
              "The most queries in flight to one switch. Not in OpenSM.");
    table.add(live, "perfmgr_redir", boolean(options.follow_redirections), "Follow a PMA that redirects its queries.");
    table.add(live, "perfmgr_query_cpi", boolean(options.ask_capabilities),
              "Ask each PMA what it counts. FALSE reads only the 32-bit counters, which fill within seconds.");
    table.add(live, "perfmgr_ignore_cas", boolean(options.switches_only), "Leave out the ports of hosts.");
    table.add(live, "perfmgr_rm_nodes", boolean(options.forget_absent_nodes),
              "Forget the totals of a node that has been gone for a day.");
    table.add(live, "perfmgr_clear_counters", boolean(options.clear_counters),
              "Clear a counter that is about to reach its limit. FALSE never clears one. Not in OpenSM.");
    table.add(live, "perfmgr_log_errors", boolean(options.log_errors),
              "Log errors that are below their threshold too.");
    table.add(live, "perfmgr_xmit_wait_log", boolean(options.log_transmit_wait),
              "Log ports that have to wait to send.");
    table.add(live, "perfmgr_xmit_wait_threshold", number(options.transmit_wait_threshold, 0, UINT32_MAX),
              "How far PortXmitWait may rise between two sweeps before that is logged.");
    for (const auto& [counter, name, standard_name] : std::span(wire::counters).first(options.thresholds.size()))
        table.add(live, fmt::format("perfmgr_threshold_{}", name),
                  number(options.thresholds[index_of(counter)], 0, UINT32_MAX),
                  fmt::format("How far {} may rise in an hour. 0 is no limit. Not in OpenSM.", standard_name));
    table.add(live, "perfmgr_drain_limit", number(options.most_drained, 0, 64),
              "Drain a cable between switches that is over a threshold, while fewer than this many are out of use. "
              "Not in OpenSM.");
    table.add(live, "perfmgr_history_hours", number(options.history_age, 0, 24 * 366),
              "How long to keep each sweep's rates and errors. 0 records none. Not in OpenSM.");
    table.add(live, "perfmgr_history_mb", number(options.history_megabytes, 1, 65'536),
              "The most that this history may take on disk. Not in OpenSM.");
    table.unused(absent, "event_db_dump_file", "(null)", "Counters are not dumped to a file. The API gives them all.");
}

void add_congestion_control(Table& table, CongestionOptions& options) {
    table.topic(congestion_topic);
    table.add(live, "congestion_control --congestion_control --congestion-control", boolean(options.enabled),
              "Write the settings below, those of annex A10, to every switch and adapter. It is not NVIDIA's own "
              "scheme, and is unproven on hardware. FALSE leaves the devices as they are.");
    table.add(live, "cc_key --cc_key --cckey KEY", key(options.key),
              "The CC_Key that the devices hold. It is shown to them, and never set.");
    table.add(live, "cc_max_outstanding_mads",
              zero_is_default(number(options.window, 1, UINT32_MAX), CongestionOptions{}.window),
              "The most requests in flight. 0, or more than 64, counts as 64.");
    table.add(live, "cc_sw_cong_setting_control_map",
              number(options.switch_control_map, 0, wire::SwitchCongestionSetting::selects_all, 2),
              "Which settings switches take: 0x01 the victim mask, 0x02 the credit mask, 0x04 threshold and packet "
              "size, 0x08 credit starvation, 0x10 the marking rate.");
    table.add(live, "cc_sw_cong_setting_victim_mask", port_mask(options.victim_mask),
              "The ports that mark packets even when the congestion lies beyond them. Bit n is port n.");
    table.add(live, "cc_sw_cong_setting_credit_mask", port_mask(options.credit_mask),
              "The ports that hold back credits from a sender that does not slow down.");
    table.add(live, "cc_sw_cong_setting_threshold", number(options.threshold, 0, 15),
              "How soon a port marks packets: 0 never, 1 late, 15 earliest.");
    table.add(live, "cc_sw_cong_setting_packet_size", number(options.packet_size, 0, UINT8_MAX),
              "The smallest packet to mark, in credits of 64 bytes.");
    table.add(live, "cc_sw_cong_setting_credit_starvation_threshold", number(options.starvation_threshold, 0, 15),
              "How soon a port holds back credits: 0 never, 1 late, 15 earliest.");
    table.add(live, "cc_sw_cong_setting_credit_starvation_return_delay", cct_delay(options.starvation_return_delay),
              "How long it holds them back, as shift:multiplier.");
    table.add(live, "cc_sw_cong_setting_marking_rate", number(options.marking_rate, 0, UINT16_MAX),
              "How many packets a congested port lets pass, on average, for each that it marks.");
    table.add(live, "cc_ca_cong_setting_port_control", number(options.port_control, 0, 1, 4),
              "What an adapter slows down: 0 the queue pair whose packets were marked, 1 its whole SL.");
    table.add(live, "cc_ca_cong_setting_control_map", number(options.sl_control_map, 0, UINT16_MAX, 4),
              "The SLs for which adapters take the next four settings. Bit n is SL n.");
    table.add(live, "cc_ca_cong_setting_ccti_timer", per_sl(options.ccti_timer, UINT16_MAX),
              "An SL, and the time after which its index into the table falls by one. Give a line for each SL.");
    table.add(live, "cc_ca_cong_setting_ccti_increase", per_sl(options.ccti_increase, UINT8_MAX),
              "An SL, and how far its index rises with each notice of congestion.");
    table.add(live, "cc_ca_cong_setting_trigger_threshold", per_sl(options.trigger_threshold, UINT8_MAX),
              "An SL, and the index at which the adapter makes an entry in its own congestion log.");
    table.add(live, "cc_ca_cong_setting_ccti_min", per_sl(options.ccti_min, UINT8_MAX), "An SL, and its lowest index.");
    table.add(
        live, "cc_cct", cct(options.table),
        "The congestion control table: for each index, the delay between packets as shift:multiplier, with commas "
        "between.");
}

void add_missing_features(Table& table) {
    table.topic("Features that Weft lacks");
    table.missing_feature("console -q --console MODE=off; console_port -C --console-port PORT=10000",
                          "There is no telnet console: `weft` does its work.");
    table.missing_feature("event_plugin_name=(null); event_plugin_options=(null)", "Binary plug-ins are not loaded.");
}

}  // namespace

std::string Option::flag_names(std::string_view separator) const {
    std::vector<std::string> names;
    if (letter != 0) names.push_back({'-', letter});
    for (const std::string& flag : long_flags) names.push_back("--" + flag);
    return fmt::to_string(fmt::join(names, separator));
}

bool is_security_setting(std::string_view key) {
    static const auto keys = words(
        "partition_config_file m_key m_key_per_port m_key_protection_level m_key_lease_period sm_key sa_key "
        "allowed_sm_guids");
    return find_word(key, keys).has_value();
}

std::vector<Option> option_table(Loaded& loaded) {
    Table table(loaded.config);
    add_process(table, loaded);
    for (const auto add : {add_logging, add_wire, add_managers, add_addresses, add_routing, add_ports, add_isolation,
                           add_qos, add_virtual_ports, add_administration, add_api})
        add(table, loaded.config);
    add_counters(table, loaded.config.performance);
    add_congestion_control(table, loaded.config.congestion);
    add_missing_features(table);
    return std::move(table.rows);
}

}  // namespace weft
