// Preloaded into either manager, so that both are counted and timed in the same way.
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#include <cstdlib>

#include "../packet_counts.hpp"

namespace weft::bench {
namespace {

void count_smp(PacketCounts& counts, const umad_hdr& header, std::int64_t now) {
    ++counts.smps;
    // The low byte of that field is a directed route's hop count.
    if (header.mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED || (be16toh(header.class_specific) & 0xFF) > 0)
        ++counts.cabled_smps;
    if (const std::int64_t before = counts.last_smp.exchange(now); before != 0 && now - before > counts.longest_pause)
        counts.longest_pause = now - before;
    if (header.method != UMAD_METHOD_SET) return;
    counts.last_set = now;
    ++counts.sets;
    if (be16toh(header.attr_id) == UMAD_SM_ATTR_LINEAR_FT) ++counts.unicast_writes;
    if (be16toh(header.attr_id) == UMAD_SM_ATTR_MCAST_FT) ++counts.multicast_writes;
}

void count_packet(PacketCounts& counts, const umad_hdr& header) {
    if (header.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE || header.mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
        count_smp(counts, header, nanoseconds_now());
    if (header.mgmt_class != UMAD_CLASS_PERF_MGMT) return;
    counts.last_counter_query = nanoseconds_now();
    if (counts.first_counter_query == 0) counts.first_counter_query = counts.last_counter_query.load();
    ++counts.counter_queries;
}

}  // namespace
}  // namespace weft::bench

extern "C" int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
    using namespace weft::bench;
    static const auto send = reinterpret_cast<decltype(&umad_send)>(::dlsym(RTLD_NEXT, "umad_send"));
    static PacketCounts* const counts = PacketCounts::map(std::getenv(counts_variable));
    if (counts == nullptr) std::abort();
    count_packet(*counts, *static_cast<const umad_hdr*>(umad_get_mad(umad)));
    return send(portid, agentid, umad, length, timeout_ms, retries);
}
