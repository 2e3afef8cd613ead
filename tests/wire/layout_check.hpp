// Holds a layout against what others have written down: libibmad's field table, or failing that a C struct.
#pragma once

#include <gmock/gmock.h>
#include <infiniband/mad.h>
// Second, since its macros have the names of the first's enumerators.
#include <iba/ib_types.h>

#include <random>
#include <set>

#include "wire/components.hpp"

namespace weft::test {

// Bits of a member of a C struct: all of it, or with a first bit and a count, a part.
#define BITS_OF(type, member, ...)                                                                           \
    weft::test::part_of({offsetof(type, member) * 8, sizeof(std::declval<type>().member) * 8} __VA_OPT__(, ) \
                            __VA_ARGS__)

constexpr wire::BitRange part_of(wire::BitRange whole, std::size_t first = 0, std::size_t count = 0) {
    return {whole.offset + first, count == 0 ? whole.width : count};
}

// The bits that make a difference to what libibmad reads.
inline wire::BitRange bits_in_libibmad(MAD_FIELDS field) {
    wire::BitRange bits;
    for (std::size_t bit = 0; bit < wire::mad_size * 8; ++bit) {
        alignas(8) wire::Mad bytes{}, value{};
        bytes[bit / 8] = 0x80 >> (bit % 8);
        mad_decode_field(bytes.data(), field, value.data());
        if (value != wire::Mad{} && bits.width++ == 0) bits.offset = bit;
    }
    return bits;
}

// From constants in network byte order.
inline std::vector<wire::AttributeId> ids(std::initializer_list<std::uint16_t> constants) {
    std::vector<wire::AttributeId> all;
    for (const std::uint16_t constant : constants) all.emplace_back(be16toh(constant));
    return all;
}

// Name each member once, by calling it: check(&PortInfo::lid, IB_PORT_LID_F). When it is destroyed, it demands that
// none was left out, and that random bytes survive decoding and encoding.
template <wire::HasLayout T>
class LayoutCheck {
public:
    // `base` is where T starts within what the references describe, in bytes.
    explicit LayoutCheck(std::size_t base = 0) : base_(base) {
        std::ranges::generate(bytes_, std::mt19937(T::Layout::bytes));
    }
    LayoutCheck(const LayoutCheck&) = delete;
    LayoutCheck& operator=(const LayoutCheck&) = delete;

    ~LayoutCheck() {
        std::size_t fields = 0;
        T::Layout::for_each([&](auto) { ++fields; });
        EXPECT_EQ(offsets_.size(), fields) << "a member was not checked";
        auto again = bytes_;
        wire::encode(decoded(), wire::MutableBytes(again).subspan(base_));
        EXPECT_EQ(again, bytes_);
    }

    template <class Member>
    LayoutCheck& operator()(Member T::* member, MAD_FIELDS field) {
        SCOPED_TRACE(mad_field_name(field));
        const wire::BitRange theirs = bits_in_libibmad(field);
        if constexpr (StrongNumber<Member>)
            expect_value((decoded().*member).value(), field, theirs);
        else if constexpr (std::is_scalar_v<Member>)
            expect_value(static_cast<std::uint64_t>(decoded().*member), field, theirs);
        return (*this)(member, theirs);
    }

    template <class Member>
    LayoutCheck& operator()(Member T::* member, wire::BitRange theirs) {
        expect_place(wire::bits_of(member), theirs);
        return *this;
    }

private:
    [[nodiscard]] T decoded() const { return wire::decode<T>(wire::Bytes(bytes_).subspan(base_)); }

    void expect_value(std::uint64_t ours, MAD_FIELDS field, wire::BitRange bits) {
        EXPECT_EQ(ours,
                  bits.width > 32 ? mad_get_field64(bytes_.data(), 0, field) : mad_get_field(bytes_.data(), 0, field));
    }

    void expect_place(wire::BitRange ours, wire::BitRange theirs) {
        EXPECT_EQ(std::pair(ours.offset + (base_ * 8), ours.width), std::pair(theirs.offset, theirs.width))
            << "member " << offsets_.size() + 1;
        offsets_.insert(ours.offset);
    }

    std::size_t base_;
    alignas(8) wire::Mad bytes_{};
    std::set<std::size_t> offsets_;
};

}  // namespace weft::test
