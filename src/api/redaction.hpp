// Takes the secrets out of text that is to leave the site. Those in force are looked for in every usual spelling. An
// old or another manager's secret cannot be looked for, so the places where people leave one are emptied: comments, the
// lines that a message quotes from a file, and what follows the name of a key.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"

namespace weft::api {

class Redactor {
public:
    // Reads the token and the TLS key from their files. Without a Config, every long number in a message is hidden.
    explicit Redactor(const Config* config);

    // JSON stays valid.
    [[nodiscard]] std::string answer(std::string text) const;
    // The next two also make each line printable.
    [[nodiscard]] std::string messages(std::string_view text) const;
    [[nodiscard]] std::string policy_file(std::string_view text) const;

private:
    void add_key(std::uint64_t key);
    void add_text(std::string_view secret);

    bool knows_secrets_;
    std::vector<std::string> spellings_;  // in lower case, the longest first
};

}  // namespace weft::api
