// Every endpoint of the API. A new one is a row here, and a function in the file for its subject. A test holds this
// table against openapi.json.
#include "api/router.hpp"
#include "replica/message.hpp"

// Declares the function where it is named, so that no header has to list them all again.
#define HANDLER(name)               \
    [](const Call& call) {          \
        Response name(const Call&); \
        return name(call);          \
    }

namespace weft::api {

// Room for the GUIDs of 49,000 hosts.
constexpr std::size_t longest_member_list = 1 << 20;
// And for as many hosts' names with their domains.
constexpr std::size_t longest_host_list = 4 << 20;

constexpr auto endpoint_table = std::to_array<Endpoint>({
    {"GET", "/v1/openapi.json", "", HANDLER(get_description)},
    {"GET", "/v1/status", "", HANDLER(get_status)},
    {"GET", "/v1/findings", "severity offset limit", HANDLER(get_findings)},
    {"GET", "/v1/hosts", "hosts trouble offset limit", HANDLER(get_hosts)},
    {"GET", "/v1/hosts/{name}", "", HANDLER(get_host)},
    {"GET", "/v1/nodes", "search type offset limit", HANDLER(get_nodes)},
    {"GET", "/v1/node", "name!", HANDLER(get_node)},
    {"GET", "/v1/nodes/{name}", "", HANDLER(get_node)},
    {"GET", "/v1/virtual-ports", "search offset limit", HANDLER(get_virtual_ports)},
    {"GET", "/v1/links", "node state offset limit", HANDLER(get_links)},
    {"GET", "/v1/map", "", HANDLER(get_map)},
    {"GET", "/v1/path", "from! to! pkey service_id qos_class sl", HANDLER(get_path)},
    {"GET", "/v1/partitions", "partition", HANDLER(get_partitions)},
    {"POST", "/v1/partitions", "dry_run timeout", HANDLER(post_partitions), longest_member_list},
    {"GET", "/v1/partitions/{partition}", "", HANDLER(get_partitions)},
    {"POST", "/v1/partitions/{partition}", "dry_run timeout", HANDLER(post_partition), longest_member_list},
    {"DELETE", "/v1/partitions/{partition}", "dry_run timeout", HANDLER(delete_partition)},
    {"POST", "/v1/jobs/{id}", "issued timeout", HANDLER(post_job), longest_host_list},
    {"GET", "/v1/jobs", "offset limit", HANDLER(get_jobs)},
    {"GET", "/v1/jobs/{id}", "since until offset limit", HANDLER(get_job)},
    {"GET", "/v1/job", "name! since until offset limit", HANDLER(get_job)},
    {"DELETE", "/v1/jobs/{id}", "issued timeout", HANDLER(delete_job)},
    {"GET", "/v1/routes", "port!", HANDLER(get_routes)},
    {"GET", "/v1/groups", "group offset limit", HANDLER(get_groups)},
    {"GET", "/v1/counters", "node sort offset limit", HANDLER(get_counters)},
    {"GET", "/v1/history", "port!", HANDLER(get_history)},
    {"GET", "/v1/events", "after severity node code since until varied limit", HANDLER(get_events)},
    {"GET", "/v1/events/stream", "after severity node code since until varied limit", HANDLER(get_event_stream)},
    {"GET", "/v1/balance", "node offset limit", HANDLER(get_balance)},
    {"GET", "/v1/routing", "", HANDLER(get_routing)},
    {"GET", "/v1/cabling", "limit", HANDLER(get_cabling)},
    {"GET", "/v1/cabling/fabric", "", HANDLER(get_cabling_fabric)},
    {"GET", "/v1/export", "format!", HANDLER(get_export)},
    {"GET", "/v1/config", "", HANDLER(get_config)},
    {"GET", "/v1/bundle", "", HANDLER(get_bundle)},
    {"GET", "/metrics", "ports", HANDLER(get_metrics)},
    {"POST", "/v1/sweep", "forget timeout", HANDLER(post_sweep)},
    {"POST", "/v1/findings/accept", "finding! timeout", HANDLER(post_accept)},
    {"POST", "/v1/findings/unaccept", "finding! timeout", HANDLER(post_unaccept)},
    {"POST", "/v1/reroute", "dry_run timeout", HANDLER(post_reroute)},
    {"POST", "/v1/reload", "timeout", HANDLER(post_reload)},
    {"POST", "/v1/drain", "target! reason by timeout", HANDLER(post_drain)},
    {"POST", "/v1/undrain", "target! reason by timeout", HANDLER(post_undrain)},
    {"POST", "/v1/port/disable", "target! reason by confirm timeout", HANDLER(post_port_disable)},
    {"POST", "/v1/port/enable", "target! reason by timeout", HANDLER(post_port_enable)},
    {"POST", "/v1/port/reset", "target! reason by confirm timeout", HANDLER(post_port_reset)},
    {"POST", "/v1/port/clear", "target! timeout", HANDLER(post_port_clearing)},
    {"GET", "/v1/maintenance", "", HANDLER(get_maintenance)},
    {"POST", "/v1/maintenance/start", "target! reason by confirm timeout", HANDLER(post_maintenance_start)},
    {"POST", "/v1/maintenance/end", "target! reason by timeout", HANDLER(post_maintenance_end)},
    {"POST", "/v1/handover", "manager timeout", HANDLER(post_handover)},
    {"POST", "/v1/priority", "value! timeout", HANDLER(post_priority)},
    {"POST", "/v1/sweeping", "enabled! timeout", HANDLER(post_sweeping)},
    {"POST", "/v1/log-level", "level!", HANDLER(post_log_level)},
    {"POST", "/v1/peer", "", HANDLER(post_peer), replica::longest_message},
    {"POST", "/v1/counters/sweep", "timeout", HANDLER(post_counter_sweep)},
    {"POST", "/v1/counters/settings", "enabled interval timeout", HANDLER(post_counter_settings)},
    {"POST", "/v1/counters/clear", "what! timeout", HANDLER(post_counter_clearing)},
    {"GET", "/ufmRest/app/ufm_version", "", HANDLER(get_ufm_version)},
    {"GET", "/ufmRest/resources/pkeys", "guids_data", HANDLER(get_ufm_pkeys)},
    {"POST", "/ufmRest/resources/pkeys", "", HANDLER(post_ufm_pkeys), longest_member_list},
    {"PUT", "/ufmRest/resources/pkeys", "", HANDLER(put_ufm_pkeys), longest_member_list},
    {"GET", "/ufmRest/resources/pkeys/{pkey}", "guids_data", HANDLER(get_ufm_pkey)},
    {"DELETE", "/ufmRest/resources/pkeys/{pkey}/guids/{guids}", "", HANDLER(delete_ufm_guids)},
    {"POST", "/ufmRest/actions/remove_guids_from_pkey", "", HANDLER(post_ufm_guid_removal), longest_member_list},
    {"DELETE", "/ufmRest/resources/pkeys/{pkey}", "", HANDLER(delete_ufm_pkey)},
});

#undef HANDLER

std::span<const Endpoint> endpoints() { return endpoint_table; }

}  // namespace weft::api
