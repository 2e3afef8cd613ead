#include "config/options/nvidia_keys.hpp"

#include <algorithm>
#include <array>

#include "config/options/values.hpp"

namespace weft {
namespace {

struct Feature {
    std::string_view name;
    // A list of "key" or "key=default". A key is reported unless its value is off or that default. A key that ends in *
    // stands for all that begin so.
    std::string_view keys;
};

constexpr std::array<Feature, 11> features{{
    {"adaptive routing",
     "ar_mode shield_mode ar_sl_mask=0xffff ar_transport_mask=10 ar_tree_asymmetric_flow=2 enable_ar_by_device_cap=1 "
     "cache_ar_group_id=1 adv_routing_engine=auto adaptive_timeout_sl_mask=0xffff pfrn_sl=4 "
     "pfrn_mask_clear_timeout=180 pfrn_mask_force_clear_timeout=720 hbf_sl_mask=0xffff hbf_seed=0xffffffff "
     "hbf_hash_fields=0x40f00c0f hbf_weights=auto dfp_max_cas_on_spine=2 dfp_down_up_turns_mode=2 "
     "fast_recovery_conf_file=/etc/opensm/fast_recovery.conf dump_ar ar_* shield_* pfrn_* hbf_* dfp_* fast_recovery*"},
    {"SHARP", "sharp_enabled=1 sharp_*"},
    {"virtual ports",
     "aguid_default_hop_limit=1 sm_assign_guid_func=uniq_count enhanced_qos_vport0_unlimit_default_rl=1 "
     "rereg_on_guid_migr enhanced_qos_* virt_* aguid_*"},
    {"NVIDIA's own congestion control",
     "mlnx_congestion_control=1 ppcc_algo_dir=/etc/opensm/ppcc_algo_dir congestion_control_policy_file ppcc_*"},
    {"health monitoring",
     "hm_unhealthy_ports_checks=1 hm_num_reboots=10 hm_reboots_period_secs=900 hm_num_no_resp_sweeps=5 "
     "hm_num_no_resp_sweeps_window=7 hm_num_traps=60 hm_num_traps_period_secs=90 hm_num_set_err_sweeps=5 "
     "hm_num_set_err_sweeps_window=7 hm_num_flapping_sweeps=5 hm_num_flapping_sweeps_window=30 hm_num_illegal=1 "
     "hm_sw_manual_action=no_discover hm_*=report held_back_sw_file"},
    {"vendor keys",
     "cc_key_enable=1 vs_key_enable=1 n2n_key_enable=1 cc_key_lease_period=60 vs_key_lease_period=60 "
     "n2n_key_lease_period=60 cc_key_protect_bit=1 vs_key_ci_protect_bits=1 n2n_key_protect_bit=1 "
     "vs_max_outstanding_mads=500 n2n_max_outstanding_mads=500 vs_* n2n_* cc_key_* key_mgr_*"},
    {"routers",
     "rtr_pr_mtu=255 rtr_pr_rate=255 rtr_selection_function=crc32 rtr_selection_algo_parameters=sgid,dgid "
     "lids_per_rtr rtr_* router_*"},
    {"port groups and routing chains",
     "pgrp_policy_file topo_policy_file rch_policy_file topo_config_* max_topologies_per_sw=4 auto_join_hca_wo_topo=1"},
    {"routing",
     "calculate_missing_routes=1 max_cas_on_spine=2 find_roots_color_algorithm=1 offsweep_balancing_window=180 "
     "ftree_ca_order_dump_file=opensm-ftree-ca-order updn_lid_tracking_converge_routes=1 enable_inc_mc_routing=1 "
     "improved_lmc_path_distribution=1 enable_vl_packing=1 get_mft_tables=1 offsweep_* updn_lid_tracking_* pqft_* "
     "mc_primary_root_guid mc_secondary_root_guid mc_roots_file multicast_optimization use_scatter_for_switch_lid "
     "dor_hyper_cube_mode routing_flags routing_threads_num"},
    {"subnet administration",
     "enable_queries_during_routing=1 load_inform_info_from_sadb=1 drop_subscr_on_report_fail=1 max_rate_enum=63 "
     "reports=1 max_sa_reports_queued=512 max_sa_reports_on_wire=256 sa_check_sgid_spoofing=1 sa_etm_*=1 "
     "override_create_mcg_sl=255 consolidate_ipv4_mask=0xffffffff client_rereg_mode=2 max_msg_fifo_len=200000 "
     "sa_enhanced_trust_model sa_pr_full_world_queries_allowed sa_rate_threshold sa_db_dump_file default_mcg_* "
     "service_name2key_map_file"},
    {"other",
     "suppress_mc_pkey_traps=1 force_link_speed_ext2=7 sm_db_dump=1 master_sm_priority=14 validate_smps=1 "
     "use_optimized_port_mask_slvl=1 enable_crashd=1 max_seq_redisc=4 port_speed_change_action=no_reset "
     "port_ext_speed_change_action=no_reset port_ext_speed2_change_action=no_reset "
     "port_mepi_speed_change_action=no_reset port_mtu_change_action=logical port_vl_change_action=logical "
     "port_ame_bit_change_action=physical mlnx_enhanced_link_enable=1 mepi_cache_enabled=1 sweep_every_hup_signal=1 "
     "osm_stats_interval=60 osm_stats_dump_limit=20 osm_perflog_dump_limit=20 osm_stats_dump_per_sm_port=1 "
     "enable_performance_logging=1 standalone=1 gmp_traps_threads_num=1 "
     "tenants_policy_file=/etc/opensm/tenants-policy.conf tenants_* max_op_vls_* max_neighbor_mtu "
     "force_heavy_sweep_window device_configuration_file max_threads_per_core master_sm_lid enable_sm_port_failover "
     "plugin_name max_alt_dr_path_retries allow_sm_port_reset support_mlnx_enhanced_link syslog_log_flags "
     "verbose_bypass_policy_file enable_subnet_lst subnet_lst_file additional_* disable_default_gi_support "
     "activity_report_subjects smp_threads gmp_threads"},
}};

struct Protection {
    std::string_view key, what, off;
};

constexpr std::array<Protection, 7> protections{{
    {"tenants_policy_enabled", "the isolation of tenants by a tenants policy", "FALSE"},
    {"router_policy_enabled", "a policy on who may pass a router", "FALSE"},
    {"sa_enhanced_trust_model", "the SA's enhanced trust model", "FALSE"},
    {"service_name2key_map_file", "keys for service names", "(null)"},
    {"vs_key_enable", "a key for vendor-specific MADs", "0"},
    {"cc_key_enable", "a key for congestion control MADs", "0"},
    {"n2n_key_enable", "a key for node-to-node MADs", "0"},
}};

struct KnownKey {
    std::string_view feature, standard;
};

std::optional<KnownKey> look_up_nvidia_key(std::string_view key) {
    for (const Feature& feature : features)
        for (const std::string_view entry : words(feature.keys)) {
            const auto [name, standard, has_standard] = divide(entry, "=");
            if (name.ends_with('*') ? key.starts_with(name.substr(0, name.size() - 1)) : key == name)
                return KnownKey{feature.name, standard};
        }
    return std::nullopt;
}

}  // namespace

bool NvidiaKeys::add(std::string_view key, std::string_view value) {
    const std::string name = lower_case(key);
    if (name == "support_mepi_speeds") uses_vendor_speeds_ = !value::is_off(value);
    if (name == "mepi_enabled_speeds") enables_fdr10_ = parse_c_number(value).value_or(1) % 2 == 1;
    if (name == "max_rate_enum") limits_rates_ = value::same(value, "18");
    if (name.ends_with("mepi_speeds") || name == "mepi_enabled_speeds" || (name == "max_rate_enum" && limits_rates_))
        return true;

    const auto known = look_up_nvidia_key(name);
    if (!known) return false;
    if (value::is_off(value) || value::same(value, known->standard)) return true;
    if (const auto* protection = std::ranges::find(protections, name, &Protection::key);
        protection != protections.end())
        source_->report("E5017", key,
                        fmt::format("{} asks for {}, which only NVIDIA's manager has.", name, protection->what),
                        fmt::format("If the site relies on it, stay with that manager. To run without this "
                                    "protection, write: {} {}",
                                    name, protection->off));
    else
        by_feature_[known->feature].insert(name);
    return true;
}

void NvidiaKeys::summarise() {
    std::vector<std::string> groups;
    groups.reserve(by_feature_.size());
    for (const auto& [feature, keys] : by_feature_)
        groups.push_back(fmt::format("{} ({})", feature, fmt::join(keys, ", ")));
    if (groups.empty()) return;
    source_->report(
        {"W5015",
         fmt::format("these settings ask for something that only NVIDIA's manager does: {}.", fmt::join(groups, "; ")),
         "The fabric runs without it. If jobs rely on it, stay with that manager.",
         {.file = source_->name()}});
}

std::string_view NvidiaKeys::fdr10() const {
    if (!uses_vendor_speeds_) return "0";
    return enables_fdr10_ ? "1" : "2";
}

}  // namespace weft
