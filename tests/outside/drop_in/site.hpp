// A small site with one of each kind of port, on a simulator that outside programs can use.
#pragma once

#include <absl/strings/str_replace.h>

#include "support/outside.hpp"

namespace weft::test {

inline Topology site_topology() {
    return parsed(R"(Switch 4 "west" # "west" enhanced port 0
[1] "sm"[1] # lid 0 4xEDR
[2] "a"[1] # lid 0 4xEDR
[3] "gate"[1] # lid 0 4xEDR
[4] "east"[4] # lid 0 4xEDR

Switch 4 "east"
[1] "b"[1] # lid 0 4xEDR
[2] "c"[1] # lid 0 4xQDR
[4] "west"[4] # lid 0 4xEDR

Hca 1 "sm"
[1] "west"[1]

Hca 1 "a"
[1] "west"[2]

Hca 1 "b"
[1] "east"[1]

Hca 1 "c"
[1] "east"[2]

Rt 1 "gate"
[1] "west"[3]
)");
}

class Site : public OutsideFabric {
public:
    // Both managers are told the same LIDs.
    Site() : OutsideFabric(site_topology()) {
        std::string lids;
        for (const EndPortId id : topology().end_ports())
            lids += fmt::format("{0} {1:#06x} {1:#06x}\n\n", topology()[id].guid, topology()[id].lid);
        folder().write("guid2lid", lids);
    }

    // <a> becomes a's port GUID, [a] its LID, and <here> the folder of the site's files.
    [[nodiscard]] std::string filled(const std::string& text) const {
        std::map<std::string, std::string> values{{"<here>", folder().path()}};
        for (const EndPortId id : topology().end_ports()) {
            const std::string& name = topology().node_of(id).description;
            values['<' + name + '>'] = to_string(topology()[id].guid);
            values['[' + name + ']'] = fmt::to_string(topology()[id].lid);
        }
        return absl::StrReplaceAll(text, values);
    }

    std::string write(std::string_view name, const std::string& text) const {
        return folder().write(name, filled(text));
    }

    // Starts "opensm" or "weftd" with the file named options, and waits for the fabric.
    std::unique_ptr<Process> manage(std::string_view manager, Words flags = {}) {
        flags.insert(flags.end(), {"-F", folder().path() / "options"});
        const Variables cache{{"OSM_CACHE_DIR", folder().path()}};
        auto process = manager == "opensm" ? start_opensm("sm", flags, cache) : start_weftd("sm", flags, cache);
        if (!process->wait_for("SUBNET UP")) throw std::runtime_error(process->output());
        return process;
    }

    std::string shell(const std::string& script) { return run("sm", {"sh", "-c", filled(script)}).output; }
};

}  // namespace weft::test
