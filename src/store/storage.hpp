// What the manager keeps over a restart: LIDs, M_Keys, the policy of its files, and the journal. The core opens no
// file, so it sees the disk only through this interface.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/result.hpp"
#include "store/drains.hpp"

namespace weft {

namespace store {
class RegistrationStore;
}

// The LIDs that a port has or last had.
struct LidEntry {
    Guid port;
    Lid first;
    Lid last;
    // Counts up as ports leave the fabric, so the lowest has been absent longest and gives up its LIDs first.
    // 0 if the port is present, or nothing is known.
    std::uint64_t departure = 0;

    friend auto operator<=>(const LidEntry&, const LidEntry&) = default;
};

// The M_Keys that ports may hold.
struct KeyRecords {
    using Keys = std::set<std::pair<Guid, std::uint64_t>>;
    using PortByGuid = std::pair<Guid, PortNum>;  // one end of a cable; a switch goes by the GUID of its port 0
    using Neighbours = std::map<PortByGuid, PortByGuid>;

    Keys held;     // acknowledged
    Keys pending;  // about to be written, or written without an answer
    // The cabling. A port that is fully protected does not tell its GUID without its M_Key, so the cable that leads to
    // it is the only way to know which key to try.
    Neighbours neighbours;

    bool operator==(const KeyRecords&) const = default;

    // Joins another account of the same fabric. No key is dropped, since a port may hold any of them.
    void add_as_possible(const KeyRecords& other) {
        for (const Keys* known : {&other.held, &other.pending})
            for (const auto& key : *known)
                if (!held.contains(key)) pending.insert(key);
        neighbours.insert(other.neighbours.begin(), other.neighbours.end());
    }
};

enum class StoredItem : std::uint8_t { lids, orders, keys, policy };  // orders are the journal's ordered topics
enum class Durability : std::uint8_t { safe, pending, failed };

// Returns whether it did.
template <class T>
bool replace_if_different(std::shared_ptr<const T>& item, T value) {
    if (item && *item == value) return false;
    item = std::make_shared<const T>(std::move(value));
    return true;
}

// This base class keeps all in memory, which is enough for a test or a demo; FolderStorage also writes it. Saving never
// blocks: ask durability() for what came of it. For the manager's thread.
class Storage {
public:
    Storage() = default;
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    virtual ~Storage() = default;

    [[nodiscard]] const std::vector<LidEntry>& lids() const { return *latest_.lids; }
    [[nodiscard]] std::vector<Drain> drains() const { return drains_and_cables().list; }
    [[nodiscard]] Drains drains_and_cables() const { return store::read_drains(journal_); }
    [[nodiscard]] const KeyRecords& keys() const { return *latest_.keys; }

    void save_lids(std::vector<LidEntry> lids) { save(latest_.lids, std::move(lids)); }
    void save_drains(const Drains& drains) { store::write_drains(journal_, drains); }
    void save_keys(KeyRecords keys) { save(latest_.keys, std::move(keys)); }
    // The policy in force, as text: the partitions, and the options that guard keys and isolation.
    void save_options(std::string text) { save(latest_.options, std::move(text)); }
    void save_partitions(std::string text) { save(latest_.partitions, std::move(text)); }

    // Whether the item's latest value is on disk. A write that has failed is tried again until it works.
    [[nodiscard]] virtual Durability durability(StoredItem /*item*/) const { return Durability::safe; }
    // The journal's number up to which its changes are on disk.
    [[nodiscard]] virtual std::uint64_t safe_number() const {
        return durability(StoredItem::orders) == Durability::safe ? journal_.last() : 0;
    }
    // The keys that a restart would find.
    [[nodiscard]] virtual std::shared_ptr<const KeyRecords> safe_keys() const { return latest_.keys; }
    // Set while anything cannot be stored.
    [[nodiscard]] virtual std::optional<Diagnostic> trouble() const { return std::nullopt; }

    // Starts to read again the files that others may have copied into the folder: the LIDs and the M_Keys.
    virtual void reread() {}
    // Merges into the values above what was read after the start, by reread() or because a file could not be read
    // before. Returns false while a reread() is still under way.
    virtual bool merge_reread() { return true; }

    // For any thread.
    store::Journal& journal() { return journal_; }
    [[nodiscard]] const store::Journal& journal() const { return journal_; }

    // Where the SA keeps its registrations, if they are kept at all.
    virtual store::RegistrationStore* registrations() { return nullptr; }

    // A value never changes once saved, so another thread can hold it, and equal pointers mean equal values.
    struct Values {
        std::shared_ptr<const std::vector<LidEntry>> lids = std::make_shared<const std::vector<LidEntry>>();
        std::shared_ptr<const KeyRecords> keys = std::make_shared<const KeyRecords>();
        std::shared_ptr<const std::string> partitions, options;  // null until one is saved

        bool operator==(const Values&) const = default;
    };
    [[nodiscard]] const Values& latest() const { return latest_; }

protected:
    void start_with(Values values) { latest_ = std::move(values); }
    virtual void changed() {}

private:
    template <class T>
    void save(std::shared_ptr<const T>& item, T value) {
        if (replace_if_different(item, std::move(value))) changed();
    }

    Values latest_;
    store::Journal journal_;
};

}  // namespace weft
