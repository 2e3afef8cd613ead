// Keeps each switch's multicast forwarding table (MFT) equal to the verified trees. Ports are taken out of groups on
// all switches before any is added, so the fabric only ever holds part of an old tree or part of a new one, never a
// mixture that could loop. "Top" is SwitchInfo.MulticastFDBTop, above which a switch forwards nothing.
#pragma once

#include <set>

#include "routing/multicast/trees.hpp"
#include "sm/steps/mft/unseen_members.hpp"
#include "sm/steps/step.hpp"

namespace weft::sm {

class MftStep final : public Step {
public:
    using Step::Step;

    void take_change(const IntentChange& change) override;
    void take_demand(const Demand& demand) override;
    // Notes the switches that are new. It tells a clean one by its empty LFT, so this comes before any LFT is written.
    void begin_pass() override;
    // What the new routes no longer allow must go before they are installed, and what they need can come only after.
    Task<> before_routes(bool /*opens_cables*/) override { return withdraw(); }
    // Such a transition blanks nothing, so the new trees are safe from its start.
    Task<> before_slow_transition() override { return after_routes(); }
    Task<> after_routes() override;
    void add_to(Snapshot& snapshot) override { snapshot.multicast = std::make_shared<const Mfts>(installed_); }
    std::string_view lacked_by(PortRef port) override;
    Task<> audit_switch(NodeAudit& audit, SwitchId id) override;

private:
    using Address = Mft::Address;
    using Block = Mft::Block;

    struct Knowledge {
        std::optional<std::uint32_t> incarnation;
        bool current = false;       // if not, the table must be read before it is written
        unsigned known_blocks = 0;  // later ones may hold anything, but lie above the switch's top
        bool ignores_top = false;
    };

    Task<> withdraw();
    // The blocks that the switch has acknowledged, and forwards by.
    [[nodiscard]] std::vector<Address> acknowledged_blocks(SwitchId id) const;
    void doubt(SwitchId id);
    Task<> find_unseen_members();
    void lay_trees();
    [[nodiscard]] std::vector<SwitchId> writable() const;
    [[nodiscard]] std::set<Lid> groups_that_would_loop() const;

    Task<> withdraw_from(SwitchId id);
    Task<> install_on(SwitchId id, const std::set<Lid>& withheld);
    Task<bool> read(SwitchId id);
    Task<> read_block(SwitchId id, Address address, Failure& failure);
    Task<bool> write(SwitchId id, std::vector<Block> blocks);
    Task<> write_block(SwitchId id, const Block& block, Failure& failure);
    Task<bool> write_top(SwitchId id, Lid top);
    bool succeeded(SwitchId id, Failure failure, std::string_view task);

    [[nodiscard]] bool has_top(SwitchId id) const;
    [[nodiscard]] bool uses_top(SwitchId id) const { return has_top(id) && wanted_.config->use_mft_top; }
    [[nodiscard]] unsigned blocks_up_to(SwitchId id, Lid top) const;
    [[nodiscard]] std::vector<Address> addresses(SwitchId id, unsigned first_block, unsigned end_block) const;

    MulticastTrees trees_;
    std::set<Lid> unsafe_;
    // Until the SA has stated all memberships, the MFT of a live switch may be right, and is left alone.
    bool knows_all_members_ = false;
    std::optional<std::set<UnseenMember>> unseen_;  // looked for once, before the tables found are first changed

    Mfts planned_, installed_;
    Indexed<SwitchId, Knowledge> knowledge_;
    std::set<SwitchId> unfinished_;
    std::set<SwitchId> behind_settings_;  // not finished since the multicast settings changed
};

}  // namespace weft::sm
