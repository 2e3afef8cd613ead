#include "store/drains.hpp"

#include "store/packed_note.hpp"

namespace weft::store {

std::string key_of(Drain drain) { return fmt::format("{}:{}", drain.node, drain.port); }

std::optional<Drain> drain_in(std::string_view key) {
    const std::vector<std::string_view> parts = words(key, ":");
    const auto node = parts.size() == 2 ? parse_number(parts[0]) : std::nullopt;
    const auto port = node ? parse_number(parts[1]) : std::nullopt;
    return port ? std::optional(Drain{Guid{*node}, PortNum{*port}}) : std::nullopt;
}

Drains read_drains(const Journal& journal) {
    Drains drains;
    for (const Record& record : journal.read(Topic::drains)) {
        const auto drain = drain_in(record.key);
        if (!drain) continue;
        drains.list.push_back(*drain);
        if (const auto note = unpack<PackedNote>(record.value)) drains.notes[*drain] = note->checked();
    }
    for (const Record& record : journal.read(Topic::drained_cables))
        if (const auto far = drain_in(record.key), near = drain_in(record.value); far && near)
            drains.cables.push_back({*near, *far});
    return drains;
}

void write_drains(Journal& journal, const Drains& drains) {
    std::vector<Record> list, cables;
    for (const Drain drain : drains.list) {
        const auto note = drains.notes.find(drain);
        list.push_back({key_of(drain), note == drains.notes.end() ? "" : pack(PackedNote::of(note->second))});
    }
    for (const auto& [near, far] : drains.cables) cables.push_back({key_of(far), key_of(near)});
    journal.replace(Topic::drained_cables, std::move(cables));
    journal.replace(Topic::drains, std::move(list));
}

}  // namespace weft::store
