// The first stage of read_fabric(): the nodes and ports as a file lists them, not yet checked against each other.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "fabric/fabric_file.hpp"
#include "fabric/files/cursor.hpp"

namespace weft {

struct ListedPort {
    Line line;
    std::uint64_t number = 0;
    Guid guid;  // none if not stated
    StatedLid lid;
    std::string peer;  // a ListedNode::key
    std::uint64_t peer_port = 0;
    std::optional<LinkRate> rate;
};

struct ListedNode {
    Line line;
    std::string key;  // how the file refers to it
    Node node;
    std::uint64_t port_count = 0;
    Guid management_guid;
    StatedLid management_lid;
    bool enhanced_port0 = false;
    std::vector<ListedPort> ports;  // those with a cable

    // No node has more than 254 ports, so a list of 255 already holds an error to report.
    void add(ListedPort port) {
        if (ports.size() < no_port.value()) ports.push_back(std::move(port));
    }
};

// Collects a file's errors, up to the first 20.
class FileErrors {
public:
    explicit FileErrors(std::string file) : file_(std::move(file)) {}

    void add(Code code, const Line& line, std::string cause, std::string remedy) {
        if (full()) return;
        errors_.push_back({code, std::move(cause), std::move(remedy), {file_, line.number, 0, std::string(line.text)}});
    }

    // Reports a line that does not parse, with an example of one that does.
    void garbled(const Line& line, std::string_view example);
    void port_without_node(const Line& line);

    [[nodiscard]] bool any() const { return !errors_.empty(); }
    [[nodiscard]] bool full() const { return errors_.size() >= 20; }
    [[nodiscard]] Diagnostics in_order() const;

private:
    std::string file_;
    Diagnostics errors_;
};

std::optional<NodeType> take_node_type(Cursor& cursor);
// A number too large for a LID becomes the permissive LID, which no port can hold.
Lid as_lid(std::uint64_t number);

std::vector<ListedNode> list_nodes(std::string_view text, FileErrors& errors);

}  // namespace weft
