// Under lash, dfsssp and nue, a pair's SL follows from the fabric as it was when it was first routed, and running
// connections keep it. The next manager cannot compute it again after a repair, and may run on another host. So each
// switch holds its SLs in the last blocks of its LFT, far above LinearFDBTop, where no packet is forwarded.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sm/steps/step.hpp"

namespace weft::sm {

class SlRecordStep final : public Step {
public:
    using Step::Step;

    // Once in a term, and only with QoS: tells the planner the SLs that an earlier manager handed out.
    Task<> before_plan(Planner& planner) override;
    // Writes the record to the switches that lack it. A routing on one VL has none.
    Task<> after_routes() override;

private:
    // Each switch is given a rank that it keeps, so that its record means the same after other switches have gone.
    struct Record {
        std::uint8_t first_vl = 0;
        std::uint8_t vl_count = 0;
        std::vector<Sl> sls;  // the SL to each switch of a lower rank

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
    [[nodiscard]] std::optional<VlAssignment> vls_on_record() const;
    void drop_shared_ranks();
    std::vector<SwitchId> rank_switches();

    Indexed<SwitchId, Holding> holdings_;
    Shared<VlAssignment> recorded_;
    bool has_read_ = false;
};

}  // namespace weft::sm
