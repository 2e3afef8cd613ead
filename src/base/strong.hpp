#pragma once

#include <compare>
#include <concepts>
#include <utility>

namespace weft {

// A number that compares and hashes like its representation, but converts to and from nothing by itself.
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
