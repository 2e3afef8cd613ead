// Values as MessagePack, for the journal's records and for what peers send each other. A struct lists its fields with
// MSGPACK_DEFINE. What is stored must stay readable, so a new field goes at the end: an older value leaves it at its
// default, and an older release passes over it.
#pragma once

#define MSGPACK_NO_BOOST
#include <msgpack.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/strong.hpp"

template <class T>
    requires weft::StrongNumber<T>
struct msgpack::adaptor::convert<T> {
    const msgpack::object& operator()(const msgpack::object& from, T& to) const {
        to = T{from.as<typename T::Rep>()};
        return from;  // NOLINT(bugprone-return-const-ref-from-parameter): the library prescribes it
    }
};

template <class T>
    requires weft::StrongNumber<T>
struct msgpack::adaptor::pack<T> {
    template <class Stream>
    msgpack::packer<Stream>& operator()(msgpack::packer<Stream>& to, const T& from) const {
        return to.pack(from.value());
    }
};

namespace weft::store {

template <class T>
std::string pack(const T& value) {
    msgpack::sbuffer bytes;
    msgpack::pack(bytes, value);
    return {bytes.data(), bytes.size()};
}

// None if the bytes are not such a value.
template <class T>
std::optional<T> unpack(std::string_view bytes) {
    constexpr std::size_t deepest = 12;
    // No count can exceed the number of bytes, so a false one reserves little.
    const std::size_t most = bytes.size();
    const auto refer_to_bytes = [](msgpack::type::object_type, std::size_t, void*) { return true; };
    try {
        return msgpack::unpack(bytes.data(), bytes.size(), refer_to_bytes, nullptr,
                               {most, most, most, most, most, deepest})
            ->template as<T>();
    } catch (const msgpack::unpack_error&) {
        return std::nullopt;
    } catch (const msgpack::type_error&) {
        return std::nullopt;
    }
}

}  // namespace weft::store
