#include "api/stream.hpp"

#include <memory>

namespace weft::api {

Rows fixed_text(std::string text) {
    return {1, [kept = std::move(text)](Output& output, std::size_t /*row*/) { output.add(kept); }};
}

Stream stream_of(std::vector<Rows> parts) {
    constexpr std::size_t piece_size = 64 << 10;
    return [all = std::move(parts), output = std::make_shared<Output>(), part = std::size_t{0},
            row = std::size_t{0}]() mutable {
        output->clear();
        while (part < all.size() && output->text().size() < piece_size) {
            if (row < all[part].count) {
                all[part].write(*output, row++);
            } else {
                ++part;
                row = 0;
            }
        }
        return output->text().empty() ? std::nullopt : std::optional(output->text());
    };
}

}  // namespace weft::api
