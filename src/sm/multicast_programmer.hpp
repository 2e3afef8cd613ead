#pragma once

#include <set>

#include "base/task.hpp"
#include "routing/multicast_trees.hpp"
#include "sm/context.hpp"
#include "sm/unseen_members.hpp"
#include "snapshot/demands.hpp"

namespace weft {

// Keeps the switches' multicast tables equal to the verified trees. Ports are taken out of groups everywhere before any
// is added, so the fabric only ever holds part of an old tree or part of a new one, never a mixture that could loop.
class MulticastProgrammer {
public:
    explicit MulticastProgrammer(Context& context) : context_(context), fabric_(context.fabric) {}

    void change(const MembershipChange& change);
    // The SA has stated all memberships. Until then, the trees of a live switch may be right, and are left alone.
    void take_charge() { in_charge_ = true; }

    // Notes which switches are new to us. It must see them before their linear tables are written.
    void survey();
    // What the new routing no longer allows must go before it is installed, and what it needs can come only after.
    Task<> withdraw();
    Task<> install();

    [[nodiscard]] const MulticastTables& installed() const { return installed_; }
    // The blocks of installed() that the switch has acknowledged, and forwards by.
    [[nodiscard]] std::vector<MulticastTable::Address> acknowledged_blocks(SwitchId id) const;
    // The switch may hold something else, so the next pass reads its table again.
    void doubt(SwitchId id);
    [[nodiscard]] bool is_finished(SwitchId id) const { return !unfinished_.contains(id); }
    [[nodiscard]] bool is_in_charge() const { return in_charge_; }

private:
    friend FramePool& frames_of(MulticastProgrammer& self) { return self.context_.frames; }

    using Address = MulticastTable::Address;
    using Block = MulticastTable::Block;

    struct Knowledge {
        std::optional<std::uint32_t> incarnation;
        bool current = false;       // if not, the table must be read before it is written
        unsigned known_blocks = 0;  // later ones may hold anything, but lie above the switch's top
        bool ignores_top = false;
    };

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
    [[nodiscard]] bool uses_top(SwitchId id) const { return has_top(id) && context_.config->use_multicast_top; }
    [[nodiscard]] unsigned blocks_up_to(SwitchId id, Lid top) const;
    [[nodiscard]] std::vector<Address> addresses(SwitchId id, unsigned first_block, unsigned end_block) const;

    Context& context_;
    FabricState& fabric_;

    MulticastTrees trees_;
    std::set<Lid> unsafe_;
    bool in_charge_ = false;
    std::optional<std::set<UnseenMember>> unseen_;  // looked for once, before the tables found are first changed

    MulticastTables wanted_, installed_;
    Indexed<SwitchId, Knowledge> knowledge_;
    std::set<SwitchId> unfinished_;
};

}  // namespace weft
