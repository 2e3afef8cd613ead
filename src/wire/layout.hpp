// Converts between packet bytes and plain structs. A struct declares the bit offset and width of each member once, in
// its `Layout`, and encode(), decode() and == follow from that.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/ids.hpp"

namespace weft::wire {

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

// Bits count from the most significant of the first byte. A field of up to 64 bits must lie within 8 bytes.
constexpr std::uint64_t read_bits(const std::uint8_t* bytes, std::size_t offset, std::size_t width) {
    const std::size_t end = (offset + width + 7) / 8;
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t at = offset / 8; at < end; ++at) word = word << 8 | bytes[at];
    return word >> ((end * 8) - offset - width) & ~std::uint64_t{0} >> (64 - width);
}

constexpr void write_bits(std::uint8_t* bytes, std::size_t offset, std::size_t width, std::uint64_t value) {
    const std::size_t end = (offset + width + 7) / 8;
    const std::size_t shift = (end * 8) - offset - width;
    std::uint64_t mask = ~std::uint64_t{0} >> (64 - width) << shift;
    value <<= shift;
#pragma GCC unroll 8
    for (std::size_t at = end; at > offset / 8; --at, mask >>= 8, value >>= 8)
        bytes[at - 1] = static_cast<std::uint8_t>((bytes[at - 1] & ~mask) | (value & mask));
}

// A Layout must list every member of its struct, since == compares only those that it lists.
// A member may be a number, an enumeration, a strong number, a Gid, a struct with a Layout, or an array of those,
// whose elements then share the width equally.
template <auto Member, std::size_t Offset, std::size_t Width>
struct Field {
    static constexpr auto member = Member;
    static constexpr std::size_t offset = Offset;
    static constexpr std::size_t width = Width;
};

template <class... Field>
struct Fields {
    static constexpr std::size_t bytes = (std::max({(Field::offset + Field::width)...}) + 7) / 8;

    // Calls `visit` with each Field, in order.
    static constexpr void for_each(auto&& visit) { (visit(Field{}), ...); }

    static constexpr bool equal(const auto& a, const auto& b) {
        return ((a.*Field::member == b.*Field::member) && ...);
    }
    static void read(auto& whole, const std::uint8_t* from);
    static void write(const auto& whole, std::uint8_t* to);
};

template <class T>
concept HasLayout = requires { typename T::Layout; };

template <HasLayout T>
constexpr bool operator==(const T& a, const T& b) {
    return T::Layout::equal(a, b);
}

template <class T>
concept Array = requires { std::tuple_size<T>::value; };

template <class T>
inline void read_field(T& member, const std::uint8_t* from, std::size_t offset, std::size_t width) {
    if constexpr (HasLayout<T>) {
        T::Layout::read(member, from + (offset / 8));
    } else if constexpr (std::is_same_v<T, Gid>) {
        member = {read_bits(from, offset, 64), Guid{read_bits(from, offset + 64, 64)}};
    } else if constexpr (Array<T>) {
        const std::size_t each = width / member.size();
        if (sizeof(member[0]) == 1 && each == 8)
            std::memcpy(static_cast<void*>(member.data()), from + (offset / 8), member.size());
        else
            for (std::size_t i = 0; i < member.size(); ++i) read_field(member[i], from, offset + (i * each), each);
    } else {
        member = static_cast<T>(read_bits(from, offset, width));
    }
}

template <class T>
inline void write_field(const T& member, std::uint8_t* to, std::size_t offset, std::size_t width) {
    if constexpr (HasLayout<T>) {
        T::Layout::write(member, to + (offset / 8));
    } else if constexpr (std::is_same_v<T, Gid>) {
        write_bits(to, offset, 64, member.prefix);
        write_bits(to, offset + 64, 64, member.guid.value());
    } else if constexpr (Array<T>) {
        const std::size_t each = width / member.size();
        if (sizeof(member[0]) == 1 && each == 8)
            std::memcpy(to + (offset / 8), member.data(), member.size());
        else
            for (std::size_t i = 0; i < member.size(); ++i) write_field(member[i], to, offset + (i * each), each);
    } else if constexpr (StrongNumber<T>) {
        write_bits(to, offset, width, member.value());
    } else {
        write_bits(to, offset, width, static_cast<std::uint64_t>(member));
    }
}

template <class... Field>
void Fields<Field...>::read(auto& whole, const std::uint8_t* from) {
    (read_field(whole.*Field::member, from, Field::offset, Field::width), ...);
}

template <class... Field>
void Fields<Field...>::write(const auto& whole, std::uint8_t* to) {
    (write_field(whole.*Field::member, to, Field::offset, Field::width), ...);
}

// Never fails, so an enumeration may come out with a value that it does not name. The caller checks the length.
template <HasLayout T>
T decode(Bytes bytes) {
    assert(bytes.size() >= T::Layout::bytes);
    T whole{};
    T::Layout::read(whole, bytes.data());
    return whole;
}

// Leaves the bits between fields as they are.
template <HasLayout T>
void encode(const T& whole, MutableBytes bytes) {
    assert(bytes.size() >= T::Layout::bytes);
    T::Layout::write(whole, bytes.data());
}

}  // namespace weft::wire
