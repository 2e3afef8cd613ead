#include "jobs/job_file.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "support/fabrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace weft;
    static const Topology topology = test::generated("fattree2 3 2 2");
    static const Hosts hosts(topology);
    const auto file = jobs::read_job_file({reinterpret_cast<const char*>(data), size}, "jobs", hosts);
    if (!file) return 0;
    for (const auto& job : file->jobs)
        if (job->id != printable(job->id) || find_job_ports(topology, hosts, job->hosts).port_count() == 0)
            std::abort();
    return 0;
}
