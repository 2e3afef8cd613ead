// The return type of a function that can fail for a reason that is not a bug, such as bad input.
#pragma once

#include <utility>
#include <variant>

#include "base/diagnostic.hpp"

namespace weft {

// A value, or the reason that there is none. Reading the wrong side is a bug, and throws.
template <class T, class Error = Diagnostic>
class [[nodiscard]] Result {
public:
    Result(T value) : either_(std::in_place_index<0>, std::move(value)) {}
    Result(Error error) : either_(std::in_place_index<1>, std::move(error)) {}

    explicit operator bool() const { return either_.index() == 0; }

    T& operator*() & { return std::get<0>(either_); }
    const T& operator*() const& { return std::get<0>(either_); }
    T operator*() && { return std::get<0>(std::move(either_)); }
    T* operator->() { return &std::get<0>(either_); }
    const T* operator->() const { return &std::get<0>(either_); }

    [[nodiscard]] const Error& error() const { return std::get<1>(either_); }

private:
    std::variant<T, Error> either_;
};

// The value of a Result that has nothing more to say than "it worked".
struct Done {};

}  // namespace weft
