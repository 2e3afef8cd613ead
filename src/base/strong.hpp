// The base of LIDs, GUIDs and other numbers that must not be mixed up.
#pragma once

#include <compare>
#include <concepts>
#include <utility>

namespace weft {

// Compares and hashes like its representation, but has no implicit conversion to or from anything.
template <class Self, std::unsigned_integral Representation, Representation Initial = 0>
class Strong {
public:
    using Rep = Representation;

    constexpr Strong() = default;
    constexpr explicit Strong(std::integral auto value) : value_(static_cast<Rep>(value)) {}

    [[nodiscard]] constexpr Rep value() const { return value_; }

    friend constexpr auto operator<=>(const Strong&, const Strong&) = default;

    template <class State>
    friend State AbslHashValue(State state, const Self& self) {
        return State::combine(std::move(state), self.value());
    }

private:
    Rep value_ = Initial;
};

template <class T>
concept StrongNumber = requires(T number) {
    { number.value() } -> std::same_as<typename T::Rep>;
};

}  // namespace weft
