#include "perf/chunks.hpp"

#include <algorithm>
#include <bit>

namespace weft::perf {
namespace {

constexpr std::size_t ports_per_chunk = 1024;
constexpr std::size_t numbers_per_sample = 5;

// Into 16 bits, as a floating-point number: an exponent, and the 11 leading bits, of which the first is implied.
std::uint64_t compressed(double number) {
    const auto whole = static_cast<std::uint64_t>(std::clamp(number + 0.5, 0.0, 0x1p63));
    const int shift = std::max(0, static_cast<int>(std::bit_width(whole)) - 11);
    return (shift << 10) + (whole >> shift);
}

std::uint64_t expanded(std::uint64_t code) {
    const std::uint64_t shift = std::clamp<std::uint64_t>(code >> 10, 1, 54) - 1;
    return (code - (shift << 10)) << shift;
}

void append(std::string& bytes, std::uint64_t number, std::size_t size) {
    while (size-- > 0) bytes.push_back(static_cast<char>(number >> (8 * size)));
}

// Removes a big-endian number from the front, or as much of it as there is.
std::uint64_t take(std::string_view& bytes, std::size_t size) {
    std::uint64_t number = 0;
    for (const char byte : bytes.substr(0, size)) number = number << 8 | static_cast<std::uint8_t>(byte);
    bytes.remove_prefix(std::min(size, bytes.size()));
    return number;
}

// A byte for the port's number, a byte with a bit for each number of the Sample that is not 0, and those numbers.
void append_port(std::string& bytes, PortNum number, const PortCounters& port) {
    std::array<double, numbers_per_sample> numbers{port.rates.transmit_bytes, port.rates.receive_bytes,
                                                   port.rates.transmit_wait};
    for (std::size_t index = 0; port.errors && index < wire::error_counter_count; ++index)
        numbers[blames_cable(wire::counters[index].counter) ? 3 : 4] += port.errors->last_sweep[index];
    append(bytes, number.value(), 1);
    const std::size_t mask_at = bytes.size();
    append(bytes, 0, 1);
    for (std::size_t index = 0; index < numbers.size(); ++index)
        if (const std::uint64_t code = compressed(numbers[index]); code != 0) {
            bytes[mask_at] = static_cast<char>(bytes[mask_at] | 1 << index);
            append(bytes, code, 2);
        }
}

// Removes a node from the front, and returns its GUID and the bytes of its ports.
std::pair<Guid, std::string_view> take_node(std::string_view& chunk) {
    const Guid guid{take(chunk, 8)};
    const std::size_t length = take(chunk, 2);
    const std::string_view ports = chunk.substr(0, length);
    chunk.remove_prefix(ports.size());
    return {guid, ports};
}

std::pair<PortNum, Sample> take_port(std::string_view& ports, WallTime time) {
    const PortNum number{take(ports, 1)};
    const std::uint64_t mask = take(ports, 1);
    std::array<std::uint64_t, numbers_per_sample> numbers{};
    for (std::size_t index = 0; index < numbers.size(); ++index)
        if ((mask >> index & 1) != 0) numbers[index] = expanded(take(ports, 2));
    const auto rate = [&](std::size_t index) { return static_cast<double>(numbers[index]); };
    return {number, Sample{time, rate(0), rate(1), rate(2), numbers[3], numbers[4]}};
}

}  // namespace

std::uint64_t stable_hash(Guid node) { return (node.value() * 0x9E37'79B9'7F4A'7C15) >> 33; }

// For each node, a chunk has its GUID, the number of bytes that its ports take, and those bytes.
std::vector<std::string> chunks_of(const Report& report) {
    std::vector<std::string> chunks(std::min<std::size_t>(1 + (report.last_sweep.ports / ports_per_chunk), UINT16_MAX));
    std::string ports;
    for (const auto& [guid, node] : report.nodes) {
        ports.clear();
        for (const PortNum number : node->ports.ids())
            if (node->ports[number].has_rates) append_port(ports, number, node->ports[number]);
        if (ports.empty()) continue;
        std::string& chunk = chunks[stable_hash(guid) % chunks.size()];
        append(chunk, guid.value(), 8);
        append(chunk, ports.size(), 2);
        chunk += ports;
    }
    return chunks;
}

std::optional<Sample> sample_in(std::string_view chunk, Guid node, PortNum port, WallTime time) {
    while (!chunk.empty())
        for (auto [guid, ports] = take_node(chunk); guid == node && !ports.empty();)
            if (const auto [number, sample] = take_port(ports, time); number == port) return sample;
    return std::nullopt;
}

void add_samples(std::string_view chunk, Period& period) {
    while (!chunk.empty()) {
        auto [guid, ports] = take_node(chunk);
        const auto wanted = period.ports.find(guid);
        while (wanted != period.ports.end() && !ports.empty()) {
            const auto [number, sample] = take_port(ports, {});
            if (const auto found = wanted->second.find(number); found != wanted->second.end())
                found->second.add(sample);
        }
    }
}

}  // namespace weft::perf
