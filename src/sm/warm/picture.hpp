// The master's picture of the fabric, as the journal keeps it for the next master: the cabling, the LIDs, and the
// verified routes with their SLs. That is what takes longest to read back. It has one record for each switch, so a
// change rewrites only the switches that it touches. It holds no key: M_Keys are secret, and P_Keys are read afresh.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snapshot/snapshot.hpp"
#include "store/journal/update.hpp"

namespace weft::sm {

// It goes by GUIDs, since indices differ from term to term. Its parts are well formed, but may contradict each other.
struct Picture {
    struct Cable {
        Guid far_node;  // none if the port has no cable
        PortNum far_port;
        Lid host_lid;  // 0 between two switches
        LinkTraits link;
        bool held_out = false;
        wire::PortInfo info;  // of the near end; only between two switches
    };
    struct Switch {
        Lid lid, lft_top;
        Indexed<PortNum, Cable> cables;
        Lft lft;
        std::vector<Sl> sls;  // to each switch, in the order of their GUIDs; empty on one VL
    };

    Lid master;
    VlAssignment vls;  // without its tables
    std::map<Guid, Switch> switches;
};

// The moves for jobs are left out. They have records of their own, and each job would rewrite most switches' here.
inline const Routes& pictured_routes(const Snapshot& snapshot) {
    return snapshot.routes_without_jobs ? *snapshot.routes_without_jobs : *snapshot.routes;
}

// Makes the records of one snapshot.
class PictureEncoder {
public:
    explicit PictureEncoder(const Snapshot& snapshot);

    // The present ones, in the order of their GUIDs.
    [[nodiscard]] const std::vector<SwitchId>& switches() const { return switches_; }
    [[nodiscard]] static std::string key_of(const Topology& topology, SwitchId id);
    [[nodiscard]] store::Record record_of(SwitchId id) const;
    [[nodiscard]] store::Record summary() const;

private:
    const Snapshot& snapshot_;
    std::vector<SwitchId> switches_;
};

class PictureDecoder {
public:
    void add(const store::Record& record);
    // None if a record was damaged, is missing, or is of a later release's format.
    std::optional<Picture> finish();

private:
    bool add_summary(std::string_view bytes);
    bool add_switch(Guid guid, std::string_view bytes);

    Picture picture_;
    std::optional<std::size_t> switch_count_;
    std::size_t bytes_ = 0;
    bool is_damaged_ = false;
};

// A record's value is one Zstandard frame with a checksum.
std::string compressed(std::string_view bytes);
std::optional<std::string> decompressed(std::string_view frame);

}  // namespace weft::sm
