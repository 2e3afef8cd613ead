// Typed indices and the vectors that they index, so that a switch's index cannot be used on a table of ports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/strong.hpp"

namespace weft {

// `Tag` only makes the type distinct. The default value is "none", which is false.
template <class Tag>
struct Index : Strong<Index<Tag>, std::uint32_t, UINT32_MAX> {
    using Strong<Index<Tag>, std::uint32_t, UINT32_MAX>::Strong;
    constexpr explicit operator bool() const { return this->value() != UINT32_MAX; }
};

// The strong numbers in [first, last), for a range-for.
template <StrongNumber Number>
class NumberRange {
public:
    struct Iterator {
        std::size_t at;

        constexpr Number operator*() const { return Number{at}; }
        constexpr void operator++() { ++at; }
        constexpr bool operator==(const Iterator&) const = default;
    };

    constexpr NumberRange(std::size_t first, std::size_t last) : first_(first), last_(last < first ? first : last) {}

    [[nodiscard]] constexpr Iterator begin() const { return {first_}; }
    [[nodiscard]] constexpr Iterator end() const { return {last_}; }
    [[nodiscard]] constexpr std::size_t size() const { return last_ - first_; }

private:
    std::size_t first_, last_;
};

// A vector that only an Id can index.
template <StrongNumber Id, class T>
class Indexed : private std::vector<T> {
    using Base = std::vector<T>;

public:
    using Base::assign, Base::back, Base::begin, Base::clear, Base::data, Base::empty, Base::end, Base::reserve,
        Base::resize, Base::size;
    using Base::Base;
    using typename Base::value_type, typename Base::iterator, typename Base::const_iterator;

    typename Base::reference operator[](Id id) { return Base::operator[](id.value()); }
    typename Base::const_reference operator[](Id id) const { return Base::operator[](id.value()); }

    Id add(T item) {
        Base::push_back(std::move(item));
        return Id{size() - 1};
    }

    [[nodiscard]] bool has(Id id) const { return id.value() < size(); }
    [[nodiscard]] NumberRange<Id> ids() const { return {0, size()}; }

    bool operator==(const Indexed& other) const {
        return static_cast<const Base&>(*this) == static_cast<const Base&>(other);
    }
};

}  // namespace weft
