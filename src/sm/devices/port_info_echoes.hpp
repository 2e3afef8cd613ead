// Some devices accept a PortInfo setting and never show it back. The audit must not take that for a stray write, so
// this remembers, for each node, which bytes its replies to Sets have not echoed.
#pragma once

#include <bitset>

#include "fabric/topology.hpp"
#include "wire/port_info.hpp"
#include "wire/smp.hpp"

namespace weft::sm {

class PortInfoEchoes {
public:
    void note(NodeId node, wire::Bytes sent, wire::Bytes reply) {
        if (!node) return;
        if (!hidden_.has(node)) hidden_.resize(node.value() + 1);
        for (std::size_t byte = 0; byte < size; ++byte)
            if (sent[byte] != reply[byte]) hidden_[node].set(byte);
    }

    // `read`, with what the node hides filled in from `acknowledged`.
    [[nodiscard]] wire::PortInfo completed(NodeId node, const wire::PortInfo& read,
                                           const wire::PortInfo& acknowledged) const {
        wire::SmpPayload bytes = wire::payload_of(read);
        const wire::SmpPayload known = wire::payload_of(acknowledged);
        for (std::size_t byte = 0; byte < size && hidden_.has(node); ++byte)
            if (hidden_[node].test(byte)) bytes[byte] = known[byte];
        return wire::decode<wire::PortInfo>(bytes);
    }

private:
    static constexpr std::size_t size = std::tuple_size_v<wire::SmpPayload>;

    Indexed<NodeId, std::bitset<size>> hidden_;
};

}  // namespace weft::sm
