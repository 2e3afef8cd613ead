// Under lash, dfsssp and nue, a pair's SL follows from the fabric as it was when it was first routed, and running
// connections keep it. The next manager cannot compute it again after a repair, and may run on another host. So each
// switch holds its SLs in the last blocks of its LFT, far above LinearFDBTop, where no packet is forwarded.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sm/context.hpp"

namespace weft {

class SlRecords {
public:
    explicit SlRecords(Context& context) : context_(context), fabric_(context.fabric) {}

    // The SLs that an earlier manager handed out, if it used several VLs. Only the first call reads, and only with QoS.
    Task<std::optional<Lanes>> read();
    // Those of Context::routes, to the switches that lack them. A routing on one VL has no record.
    Task<> write();

private:
    friend FramePool& frames_of(SlRecords& self) { return self.context_.frames; }

    // The switches are ranked, so that a record means the same when others have gone.
    struct Record {
        std::uint8_t first_lane = 0;
        std::uint8_t lane_count = 0;
        std::vector<Sl> levels;  // to each switch of a lower rank; so its own rank is their number

        bool operator==(const Record&) const = default;
    };
    struct Holding {
        std::uint32_t incarnation = 0;
        std::optional<Record> record;
        std::optional<std::size_t> rank;
        bool is_current = false;  // the record is that of `recorded_`
    };

    Task<> read_from(SwitchId id);
    Task<> write_to(SwitchId id, const std::vector<SwitchId>& by_rank);
    [[nodiscard]] std::optional<std::size_t> block_number(SwitchId id, std::size_t index) const;
    [[nodiscard]] std::optional<Lanes> lanes_on_record() const;
    void drop_shared_ranks();
    std::vector<SwitchId> rank_switches();

    Context& context_;
    FabricState& fabric_;
    Indexed<SwitchId, Holding> holdings_;
    Shared<Lanes> recorded_;
    bool has_read_ = false;
};

}  // namespace weft
