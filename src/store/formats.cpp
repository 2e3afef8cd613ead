#include "store/formats.hpp"

#include <fstream>

#include "wire/layout.hpp"

namespace weft::store {
namespace {

constexpr const char* state_steps[] = {
    R"(
    CREATE TABLE lids (port INTEGER PRIMARY KEY, first INTEGER, last INTEGER, departure INTEGER);
    CREATE TABLE drains (node INTEGER, port INTEGER);
    CREATE TABLE registrations (key BLOB PRIMARY KEY, record BLOB) WITHOUT ROWID;
    CREATE TABLE events (id INTEGER PRIMARY KEY, time_ms INTEGER, severity INTEGER, text BLOB);
)",
    R"(
    CREATE TABLE drained_cables (node INTEGER, port INTEGER, far_node INTEGER, far_port INTEGER);
    CREATE TABLE m_keys (port INTEGER, key INTEGER, pending INTEGER, PRIMARY KEY (port, key, pending)) WITHOUT ROWID;
    CREATE TABLE neighbors (guid INTEGER, port INTEGER, far_guid INTEGER, far_port INTEGER,
                            PRIMARY KEY (guid, port)) WITHOUT ROWID;
    CREATE TABLE policy (file INTEGER PRIMARY KEY, text BLOB);
    CREATE TABLE journal (number INTEGER PRIMARY KEY, tag INTEGER, total_bytes INTEGER, target INTEGER, erases INTEGER,
                          cell1, cell2, cell3, cell4, cell5);
    INSERT INTO journal (number, tag, total_bytes) VALUES (0, random(), 0);
)",
    R"(
    CREATE TABLE records (id INTEGER PRIMARY KEY, topic BLOB, key BLOB, writer INTEGER, number INTEGER, value BLOB,
                          UNIQUE (topic, key));
    CREATE INDEX erasures ON records (topic, id) WHERE value ISNULL;
    CREATE TABLE seen (topic BLOB, writer INTEGER, number INTEGER, PRIMARY KEY (topic, writer)) WITHOUT ROWID;
    INSERT INTO seen SELECT CAST('drains' AS BLOB), random(), 1 FROM drains LIMIT 1;
    REPLACE INTO records (topic, key, writer, number, value)
        SELECT topic, CAST(printf('0x%016x:%d', node, port) AS BLOB), writer, number, x''
        FROM drains, seen ORDER BY drains.rowid;
    REPLACE INTO records (topic, key, writer, number, value)
        SELECT CAST('drained_cables' AS BLOB), CAST(printf('0x%016x:%d', far_node, far_port) AS BLOB), 0, 0,
               CAST(printf('0x%016x:%d', node, port) AS BLOB) FROM drained_cables ORDER BY rowid;
    ALTER TABLE events ADD COLUMN manager BLOB;
    ALTER TABLE events ADD COLUMN nodes BLOB;
    ALTER TABLE events ADD COLUMN count INTEGER;
    ALTER TABLE events ADD COLUMN series INTEGER;
    ALTER TABLE events ADD COLUMN first_time_ms INTEGER;
    DROP TABLE drained_cables;
    DROP TABLE m_keys;
    DROP TABLE neighbors;
    DROP TABLE policy;
    DROP TABLE journal;
)"};

constexpr const char* history_steps[] = {R"(
    CREATE TABLE sweeps (id INTEGER PRIMARY KEY, time_ms INTEGER, chunks INTEGER);
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, nodes BLOB);
)"};

// Read from the file's header, not through SQLite, which would roll back or recover what a killed writer left.
// 0 if the file is absent, unreadable or not of this format.
std::uint64_t version_in_header(const std::filesystem::path& path, const Format& format) {
    constexpr std::size_t user_version_byte = 60, application_id_byte = 68;
    std::array<std::uint8_t, 100> header{};
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(header.data()), header.size());
    const auto number_at = [&](std::size_t byte) { return wire::read_bits(header.data(), byte * 8, 32); };
    return number_at(application_id_byte) == format.application_id ? number_at(user_version_byte) : 0;
}

}  // namespace

constexpr Format state_format{"weft.db", 0x57454654 /* WEFT */, state_steps,
                              "drains, tenants, SA registrations and events"};
constexpr Format history_format{"counters.db", 0x57464354 /* WFCT */, history_steps, "the history of the counters"};

Result<Done> refuse_newer_format(const std::filesystem::path& folder) {
    for (const Format& format : {state_format, history_format}) {
        const std::filesystem::path path = folder / format.file_name;
        if (const std::uint64_t version = version_in_header(path, format); version > format.steps.size())
            return Diagnostic{
                "E2308",
                fmt::format("is from a newer release of Weft: its format is version {}, and this release reads up to "
                            "version {}. The folder is left as it is.",
                            version, format.steps.size()),
                fmt::format("Run the newer release, or restore a copy of the folder from before the upgrade. Or move "
                            "this file away, which loses {}, but no LID or M_Key.",
                            format.contents),
                {.file = path}};
    }
    return Done{};
}

}  // namespace weft::store
