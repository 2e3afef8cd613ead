// Component masks of SA records. Bit n of a query's mask says that the record's nth component must match.
// The components are derived from the record's Layout: each field is one, and so is each reserved gap and each element
// of an array that is not text. Where the specification counts otherwise, the record declares `divided_at` (a bit
// offset that splits a field in two) or `undivided` (a range of bits that is a single component).
#pragma once

#include <bit>

#include "wire/sa.hpp"

namespace weft::wire {

struct BitRange {
    std::size_t offset = 0;
    std::size_t width = 0;

    [[nodiscard]] constexpr std::size_t end() const { return offset + width; }
};

// Where each component of one record type lies, by its number in the mask.
class ComponentList {
public:
    template <HasLayout Record>
    static constexpr ComponentList of() {
        ComponentList list;
        if constexpr (requires { Record::divided_at; }) list.divided_at_ = Record::divided_at;
        if constexpr (requires { Record::undivided; }) list.undivided_ = Record::undivided;
        list.add_field<Record>({});
        return list;
    }

    constexpr BitRange operator[](std::size_t index) const { return ranges_[index]; }
    // The mask of all components but the reserved gaps.
    [[nodiscard]] constexpr ComponentMask meaningful() const { return meaningful_; }

    [[nodiscard]] constexpr ComponentMask overlapping(BitRange bits) const {
        ComponentMask mask = 0;
        for (std::size_t i = 0; i < size_; ++i)
            if (ranges_[i].offset < bits.end() && bits.offset < ranges_[i].end()) mask |= ComponentMask{1} << i;
        return mask;
    }

private:
    template <class T>
    constexpr void add_field(BitRange bits) {
        if constexpr (HasLayout<T>) {
            T::Layout::for_each([&]<class F>(F) {
                using Member = std::remove_cvref_t<decltype(std::declval<T>().*F::member)>;
                add_field<Member>({bits.offset + F::offset, F::width});
            });
        } else if constexpr (Array<T> && !requires { requires std::is_same_v<typename T::value_type, char>; }) {
            const std::size_t each = bits.width / std::tuple_size_v<T>;
            for (std::size_t at = bits.offset; at < bits.end(); at += each)
                add_field<typename T::value_type>({at, each});
        } else {
            const std::size_t end = size_ == 0 ? 0 : ranges_[size_ - 1].end();
            if (end < bits.offset) add({end, bits.offset - end}, false);
            add(bits, true);
        }
    }

    constexpr void add(BitRange bits, bool meaningful) {
        if (bits.offset < divided_at_ && divided_at_ < bits.end()) {
            add({bits.offset, divided_at_ - bits.offset}, meaningful);
            add({divided_at_, bits.end() - divided_at_}, meaningful);
        } else if (undivided_.offset < bits.offset && bits.offset < undivided_.end()) {
            ranges_[size_ - 1].width += bits.width;
        } else {
            if (meaningful) meaningful_ |= ComponentMask{1} << size_;
            ranges_[size_++] = bits;
        }
    }

    std::array<BitRange, 64> ranges_{};
    std::size_t size_ = 0;
    ComponentMask meaningful_ = 0;
    std::size_t divided_at_ = 0;
    BitRange undivided_;
};

template <HasLayout Record>
inline constexpr ComponentList components_of = ComponentList::of<Record>();

template <class Record, class Member>
constexpr BitRange bits_of(Member Record::* member) {
    BitRange found;
    Record::Layout::for_each([&]<class F>(F) {
        if constexpr (std::is_same_v<std::remove_const_t<decltype(F::member)>, Member Record::*>)
            if (F::member == member) found = {F::offset, F::width};
    });
    return found;
}

// The mask that selects these members: mask_of(&PathRecord::source_gid, &PathRecord::pkey).
template <class Record, class... Member>
consteval ComponentMask mask_of(Member Record::*... member) {
    return (components_of<Record>.overlapping(bits_of(member)) | ...);
}

// The same for a member of a nested struct: mask_within(&NodeRecord::info, &NodeInfo::port_guid).
template <class Record, class Inner, class Member>
consteval ComponentMask mask_within(Inner Record::* outer, Member Inner::* inner) {
    return components_of<Record>.overlapping({bits_of(outer).offset + bits_of(inner).offset, bits_of(inner).width});
}

// Whether two encoded records agree in the chosen components.
inline bool agree(const ComponentList& list, ComponentMask chosen, const std::uint8_t* a, const std::uint8_t* b) {
    for (chosen &= list.meaningful(); chosen != 0; chosen &= chosen - 1) {
        const BitRange bits = list[std::countr_zero(chosen)];
        const bool same = bits.width <= 64
                              ? read_bits(a, bits.offset, bits.width) == read_bits(b, bits.offset, bits.width)
                              : std::memcmp(a + (bits.offset / 8), b + (bits.offset / 8), bits.width / 8) == 0;
        if (!same) return false;
    }
    return true;
}

}  // namespace weft::wire
