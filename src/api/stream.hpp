// Long answers are made piece by piece as the client takes them: a scrape of a large fabric is too big to hold.
#pragma once

#include <fmt/format.h>

#include "api/message.hpp"

namespace weft::api {

class Output {
public:
    void add(const auto&... pieces) { (text_.append(std::string_view(pieces)), ...); }
    void clear() { text_.clear(); }
    [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

private:
    fmt::memory_buffer text_;
};

// A part of an answer: `write` is called for each row in turn. It runs after the endpoint has returned, so it must own
// what it reads.
struct Rows {
    std::size_t count = 0;
    std::function<void(Output&, std::size_t row)> write;
};
Rows fixed_text(std::string text);

Stream stream_of(std::vector<Rows> parts);

}  // namespace weft::api
