// Config: everything that the operator has set in flags, opensm.conf and the policy files, checked and in one value.
// The option table (option_table.cpp) gives each field's key and meaning.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/link.hpp"
#include "base/time.hpp"
#include "routing/options.hpp"

namespace weft {

struct CablingPlan;     // fabric/cabling/plan.hpp
class PartitionPolicy;  // config/partitions/policy.hpp
class Tenants;          // config/partitions/tenants.hpp
struct WithheldKeys;    // config/partitions/withheld_keys.hpp
struct QosPolicy;       // config/qos/policy.hpp

// Which packets a switch port checks against its P_Key table: part_enforce.
enum class Enforcement : std::uint8_t { both, in, out, off };

// One entry of a VL arbitration table.
struct VlWeight {
    Vl vl;
    std::uint8_t weight = 0;
};

// The qos_ keys for one kind of port. A field that is 0 or empty falls back to the keys for all ports, and then to the
// default.
struct VlSettings {
    std::uint8_t max_vls = 0;
    std::optional<std::uint8_t> high_limit;
    std::vector<VlWeight> high_priority;
    std::vector<VlWeight> low_priority;
    std::vector<Vl> sl2vl;
};

// Which router port leads to another subnet. 0 is "any", for both.
struct PrefixRoute {
    std::uint64_t prefix = 0;
    Guid router;
};

// The perfmgr_ keys.
struct PerformanceOptions {
    bool enabled = false;
    std::chrono::seconds interval = 180s;
    unsigned window = 64;        // queries in flight
    unsigned device_window = 2;  // of those, to one PMA
    bool follow_redirections = true;
    bool ask_capabilities = true;
    bool switches_only = false;
    bool forget_absent_nodes = true;
    bool clear_counters = true;
    bool log_errors = true;
    bool log_transmit_wait = false;
    std::uint32_t transmit_wait_threshold = 65535;  // in one sweep
    // The most errors allowed in an hour, by wire::Counter. 0 is no limit.
    std::array<std::uint32_t, 12> thresholds{120, 10, 10, 10, 0, 0, 0, 0, 0, 10, 10, 0};
    unsigned most_drained = 0;  // no cable is drained for errors while this many are out of use
    std::chrono::hours history_age = 24h;
    unsigned history_megabytes = 128;

    bool operator==(const PerformanceOptions&) const = default;
};

// The virt_ keys.
struct VirtualPortOptions {
    // The values of virt_enabled.
    static constexpr std::uint8_t ignore = 0, disable = 1, manage = 2;

    std::uint8_t mode = ignore;
    std::uint8_t hop_limit = 2;     // of a path with a virtual port at either end
    unsigned ports_at_once = 64;    // physical ports that are worked on side by side; 0: all
    bool listed_in_records = true;  // NodeRecord and PortInfoRecord list those that have their own LID

    [[nodiscard]] bool are_managed() const { return mode == manage; }
    bool operator==(const VirtualPortOptions&) const = default;
};

// An entry of the congestion control table, written shift:multiplier.
struct CctDelay {
    std::uint8_t shift = 0;
    std::uint16_t multiplier = 0;

    bool operator==(const CctDelay&) const = default;
};

// congestion_control and the cc_ keys: annex A10's settings, the same for every switch and for every adapter port.
struct CongestionOptions {
    using PortMask = std::array<std::uint8_t, 32>;  // one big-endian number, whose bit n stands for port n
    using PerSl = std::array<std::uint16_t, 16>;

    bool enabled = false;
    bool has_bad_value = false;  // it is off for that reason, and not by choice
    std::uint64_t key = 0;       // the CC_Key that requests carry
    unsigned window = 500;       // MADs in flight

    std::uint32_t switch_control_map = 0;  // which of the next seven apply
    PortMask victim_mask{}, credit_mask{};
    std::uint8_t threshold = 0;
    std::uint8_t packet_size = 0;
    std::uint8_t starvation_threshold = 0;
    CctDelay starvation_return_delay;
    std::uint16_t marking_rate = 0;

    std::uint16_t port_control = 0;
    std::uint16_t sl_control_map = 0;  // the SLs for which the next four apply
    PerSl ccti_timer{}, ccti_increase{}, trigger_threshold{}, ccti_min{};
    std::vector<CctDelay> table;

    bool operator==(const CongestionOptions&) const = default;
};

// Where the API listens, and how it authenticates clients.
struct ApiOptions {
    std::string socket;  // empty: weft.sock in the cache folder; "off": none
    std::string socket_group;
    std::string listen;  // "ADDRESS:PORT"; empty: no TCP
    std::string token_file;
    std::string certificate_file, private_key_file;
    std::string host_names;          // with commas between
    bool open_reads = false;         // beyond loopback too, reads need no token
    bool trusted_network = false;    // beyond loopback too, the token may travel in clear text
    std::vector<std::string> peers;  // the URLs of the other managers
    std::string peer_ca_file;
};

// It never changes once it is made: a reload makes a new one.
struct Config {
    // The process.
    Guid port_guid;  // none: the first usable port
    bool once = false;
    bool background = false;
    std::string pid_file;
    std::string log_file = "/var/log/weft.log";
    std::uint8_t log_flags = 0x03;
    unsigned verbosity = 0;  // follows from `log_flags`
    unsigned log_limit_megabytes = 0;
    bool keep_log = true;
    std::string syslog_prefix;
    std::string cache_folder = "/var/cache/opensm";
    std::string dump_folder = "/var/log";

    // SMPs and sweeps.
    std::chrono::milliseconds timeout = 200ms;
    unsigned retries = 3;
    unsigned window = 128;                      // SMPs in flight; 0: as many as the driver allows
    unsigned device_window = 4;                 // of those, to one device
    std::chrono::seconds sweep_interval = 10s;  // 0: traps only
    bool always_sweep_fully = false;
    bool sweep_on_trap = true;

    // Other managers.
    std::uint8_t priority = 0;
    std::uint64_t sm_key = 1;
    std::chrono::milliseconds master_poll_interval = 400ms;
    unsigned master_poll_tries = 4;
    std::vector<Guid> allowed_managers;  // empty: any
    bool ignore_other_managers = false;
    bool start_inactive = false;

    // Addresses.
    std::uint64_t subnet_prefix = default_subnet_prefix;
    std::uint8_t lmc = 0;
    bool lmc_on_enhanced_port0 = false;
    bool reassign_lids = false;
    bool prefer_stored_lids = false;  // on taking over, guid2lid wins over the LIDs that ports hold

    // Ports and switches. Times are exponents: 4.096 us * 2^n.
    std::uint8_t subnet_timeout = 18;
    std::uint8_t switch_lifetime = 18;
    std::uint8_t head_of_queue_life = 18;
    std::uint8_t leaf_head_of_queue_life = 16;
    std::uint8_t vl_stall_count = 7;
    std::uint8_t leaf_vl_stall_count = 7;
    std::uint8_t physical_error_threshold = 8;
    std::uint8_t overrun_threshold = 8;
    std::uint8_t max_operational_vls = 5;  // as PortInfo codes it: 5 means 15 VLs
    // Masks, as PortInfo codes them. 0 leaves a port as it is, and the defaults mean all that it supports.
    std::uint8_t link_widths = 255;
    std::uint8_t link_speeds = 15;
    std::uint8_t extended_link_speeds = 31;
    std::uint8_t fdr10 = 1;  // 0 leaves it, 1 enables it, 2 disables it
    Sl sm_sl;
    bool no_client_reregistration = false;
    bool use_mft_top = true;

    // Management keys.
    std::uint64_t m_key = 0;
    bool m_key_per_port = false;
    bool m_key_lookup = true;
    std::uint8_t m_key_protection = 0;
    std::uint16_t m_key_lease_seconds = 0;

    // Partitions.
    std::shared_ptr<const PartitionPolicy> partitions;  // null: one open partition. Read it through partitions_of().
    // Only if there is no partitions file: the policy last applied, from partitions.applied in the cache folder. Null
    // if there is none.
    std::shared_ptr<const PartitionPolicy> last_partitions;
    // The partitions that were made by orders, and the Config that they were laid over. Both are null in a Config that
    // comes from files. Read the first through tenants_of().
    std::shared_ptr<const Tenants> tenants;
    std::shared_ptr<const Config> without_tenants;
    std::shared_ptr<const WithheldKeys> withheld_keys;  // null if there are none, as in any Config from files
    Enforcement enforcement = Enforcement::both;
    bool never_enforce = false;  // the -N flag; `enforcement` already reflects it
    bool allow_both_pkeys = false;

    // Quality of service. It applies only if `routing.qos` is set.
    std::shared_ptr<const QosPolicy> qos_policy;  // null if there is none
    VlSettings common_vls, adapter_vls, router_vls, switch_vls, port0_vls;
    bool use_optimised_sl2vl = true;

    RoutingOptions routing;

    VirtualPortOptions virtual_ports;
    std::chrono::hours job_time_limit = 2400h;  // for a job that was started without one; 0: none

    // Subnet administration.
    std::uint64_t sa_key = 1;
    unsigned groups_per_port = 4096;
    unsigned services_per_port = 1024;
    unsigned subscriptions_per_port = 1024;
    bool share_solicited_node_lids = true;
    bool disable_multicast = false;
    bool validate_joins = true;         // a join's parameters must fit the group
    bool validate_ipoib_groups = true;  // a new IP group's parameters must be those of its broadcast group
    bool original_rates_only = false;   // no rate code above 18 in answers
    std::uint8_t alias_guid_byte = 0;   // the fourth byte of the alias GUIDs that the SA makes up
    bool dump_registrations = false;    // keep opensm-sa.dump current
    std::string registrations;          // the text of an opensm-sa.dump to start from
    std::vector<PrefixRoute> prefix_routes;

    // By node GUID: names that stand in for the nodes' own descriptions in messages and dumps.
    std::map<Guid, std::string> node_names;
    // Null if files.cabling_plan names none, or one that could not be read.
    std::shared_ptr<const CablingPlan> cabling_plan;

    // The paths of the files that all this was read from. An empty path means no file.
    struct Files {
        std::string options = "/etc/opensm/opensm.conf";
        std::string partitions = "/etc/opensm/partitions.conf";
        std::string qos_policy = "/etc/opensm/qos-policy.conf";
        std::string prefix_routes = "/etc/opensm/prefix-routes.conf";
        std::string torus = "/etc/opensm/torus-2QoS.conf";
        std::string node_names, cabling_plan, tables, hops, registrations;
        std::vector<std::string> read;                                    // those that existed and held something
        std::map<std::string, std::shared_ptr<const std::string>> texts;  // of the policy files among those
        std::string options_text;                   // the options file as it was read, secret keys included
        std::vector<std::string> tolerated_errors;  // the errors that were tolerated at start-up
    } files;

    // The values of OpenSM's keys that Weft accepts but does not act on, kept so that `weftd -c` can write them back.
    std::map<std::string, std::string, std::less<>> unused_settings;

    PerformanceOptions performance;

    CongestionOptions congestion;

    ApiOptions api;
};

}  // namespace weft
