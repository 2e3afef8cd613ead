// Reads docs/runbooks.md, so that the tests run what operators read and hold no copy of it.
#pragma once

#include <fmt/format.h>

#include <deque>

#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace weft::test {

// One line of a block, to type; or, if the block has a comment that names a file in /etc, the text to add to that.
struct PageStep {
    std::string text;
    std::string file;
};

struct Runbook {
    std::deque<PageStep> steps;
    std::string prose;
};

// By heading. What stands above the first has an empty one.
inline std::map<std::string, Runbook> read_runbooks() {
    std::map<std::string, Runbook> page;
    Runbook* runbook = &page[""];
    std::optional<Words> block;
    const auto end_block = [&] {
        const auto name = std::ranges::find_if(*block, [](const auto& line) { return line.starts_with("# /etc/"); });
        if (name != block->end())
            runbook->steps.push_back({fmt::format("{}\n", fmt::join(*block, "\n")), name->substr(2)});
        else
            for (const std::string& line : *block) runbook->steps.push_back({line, ""});
        block.reset();
    };
    const std::string text = contents_of(source_folder() / "docs/runbooks.md");
    for (const Line& whole : lines(text)) {
        const std::string line(trimmed(whole.text));
        if (line.starts_with("```") && block)
            end_block();
        else if (line.starts_with("```"))
            block = Words{};
        else if (block)
            block->push_back(line);
        else if (line.starts_with("## "))
            runbook = &page[line.substr(3)];
        else
            runbook->prose += line + "\n";
    }
    return page;
}

}  // namespace weft::test
