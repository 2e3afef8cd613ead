#include "perf/history.hpp"

#include <mutex>

#include "base/files.hpp"
#include "base/mailbox.hpp"
#include "perf/chunks.hpp"
#include "store/database/sqlite.hpp"

namespace weft::perf {
namespace {

using store::Database;
using store::Statement;

constexpr std::uint64_t most_sweeps = 10'000;
// While the disk is slow, further sweeps go unrecorded.
constexpr std::size_t most_unwritten_sweeps = 2;

// Here and below, a chunk's id is its sweep's id times 65,536, plus its own number.
void drop_sweeps_to(Database& database, std::uint64_t last) {
    Statement(database, "DELETE FROM sweeps WHERE id <= ?").run(last);
    Statement(database, "DELETE FROM chunks WHERE id < (? + 1) * 65536").run(last);
}

// Drops the oldest sweeps until the limits on age and size hold. The newest always stays.
void prune(Database& database, std::uint64_t newest, const PerformanceOptions& options, WallTime now) {
    const std::int64_t most_pages =
        (std::int64_t{options.history_megabytes} << 20) / database.number("PRAGMA page_size");
    while (true) {
        Statement row(database, "SELECT id, time_ms FROM sweeps ORDER BY id LIMIT 1");
        if (!row.next_row()) return;
        const auto oldest = row.number(0);
        const bool is_stale = WallTime(std::chrono::milliseconds(row.number(1))) < now - options.history_age ||
                              newest - oldest >= most_sweeps;
        const std::int64_t pages = database.number("PRAGMA page_count") - database.number("PRAGMA freelist_count");
        if (oldest == newest || (!is_stale && pages <= most_pages)) return;
        drop_sweeps_to(database, oldest);
    }
}

}  // namespace

class History::File {
public:
    struct Sweep {
        std::shared_ptr<const Report> report;
        PerformanceOptions options;
        WallTime time;
    };

    File(EventLoop& disk, const Log& log)
        : sweeps(disk, [this](const Sweep& sweep) { record(sweep); }, most_unwritten_sweeps), log_(log) {}

    std::vector<Sample> samples(Guid node, PortNum port, WallTime since) {
        // Readers queue here first, so that a write waits behind one of them at most.
        const std::scoped_lock turn(readers_);
        std::vector<Sample> found;
        use(Database::Access::read, [&](Database& database) {
            Statement row(
                database,
                "SELECT time_ms, nodes FROM sweeps JOIN chunks ON chunks.id = sweeps.id * 65536 + ? % sweeps.chunks "
                "WHERE time_ms >= ? ORDER BY sweeps.id");
            for (row.bind_all(stable_hash(node), since.time_since_epoch().count()); row.next_row();)
                if (const auto sample =
                        sample_in(row.bytes(1), node, port, WallTime(std::chrono::milliseconds(row.number(0)))))
                    found.push_back(*sample);
        });
        return found;
    }

    // The file is let go after each sweep, so that a long period keeps no write waiting.
    void sum_up(Period& period, WallTime since, WallTime until) {
        for (const auto& [id, time, chunk_count] : sweeps_between(since, until)) {
            if (period.sweeps++ == 0) period.first = time;
            period.last = time;
            for (const std::string& chunk : chunks_for(period, id, chunk_count)) add_samples(chunk, period);
        }
    }

    std::string path;  // empty to keep the history in memory
    Mailbox<Sweep> sweeps;

private:
    struct StoredSweep {
        std::uint64_t id = 0;
        WallTime time;
        std::uint64_t chunks = 0;
    };

    std::vector<StoredSweep> sweeps_between(WallTime since, WallTime until) {
        const std::scoped_lock turn(readers_);
        std::vector<StoredSweep> found;
        use(Database::Access::read, [&](Database& database) {
            Statement row(database,
                          "SELECT id, time_ms, chunks FROM sweeps "
                          "WHERE time_ms BETWEEN ? AND ? AND chunks BETWEEN 1 AND 65535 ORDER BY id");
            for (row.bind_all(since.time_since_epoch().count(), until.time_since_epoch().count()); row.next_row();)
                found.push_back({row.number(0), WallTime(std::chrono::milliseconds(row.number(1))), row.number(2)});
        });
        return found;
    }

    std::vector<std::string> chunks_for(const Period& period, std::uint64_t sweep, std::uint64_t chunk_count) {
        std::vector<bool> is_wanted(chunk_count);
        for (const auto& node : period.ports) is_wanted[stable_hash(node.first) % chunk_count] = true;
        const std::scoped_lock turn(readers_);
        std::vector<std::string> found;
        use(Database::Access::read, [&](Database& database) {
            Statement row(database, "SELECT nodes FROM chunks WHERE id = ? * 65536 + ?");
            for (std::uint64_t number = 0; number < chunk_count; ++number) {
                row.bind_all(sweep, number);
                if (is_wanted[number] && row.next_row()) found.push_back(row.bytes(0));
            }
        });
        return found;
    }

    void record(const Sweep& sweep) {
        const std::vector<std::string> chunks = chunks_of(*sweep.report);
        use(Database::Access::write, [&](Database& database) {
            database.transaction([&] {
                Statement(database, "INSERT INTO sweeps (time_ms, chunks) VALUES (?, ?)")
                    .run(sweep.time.time_since_epoch().count(), chunks.size());
                const std::uint64_t id = database.number("SELECT last_insert_rowid()");
                Statement insert(database, "REPLACE INTO chunks VALUES (? * 65536 + ?, ?)");
                for (std::size_t index = 0; index < chunks.size(); ++index) insert.run(id, index, chunks[index]);
                prune(database, id, sweep.options, sweep.time);
            });
            has_reported_ = false;
        });
    }

    // Only a write creates the file, or sets a damaged one aside and tries once more on a new one.
    void use(Database::Access access, const std::function<void(Database&)>& work) {
        const std::scoped_lock lock(mutex_);
        const bool writes = access == Database::Access::write;
        if (!database_ && !writes && !is_there(path)) return;
        for (const bool may_replace : {writes, false}) {
            const auto worked = store::attempt([&] {
                if (!database_) open();
                work(*database_);
                return Done{};
            });
            if (worked) return;
            if (!path.empty()) database_.reset();
            if (!may_replace || !worked.error().unusable || !set_aside(worked.error())) return report(worked.error());
        }
    }

    void open() {
        database_.emplace(path.empty() ? ":memory:" : path, Database::Access::write);
        // So that the file shrinks when sweeps are dropped. This can be set only before the first table is made.
        if (database_->number("PRAGMA page_count") == 0) database_->execute("PRAGMA auto_vacuum = FULL");
        database_->migrate(store::history_format);
    }

    bool set_aside(const store::FileFault& fault) {
        if (!store::move_database(path, path + ".aside")) return false;
        log_.report({"W7020",
                     fmt::format("holds no history that can be used: {}. It is now {}.aside.", fault.cause, path),
                     "A new history begins. Totals and rates are not affected.",
                     {.file = path}});
        return true;
    }

    void report(const store::FileFault& fault) {
        if (std::exchange(has_reported_, true)) return;
        log_.report({"E7021",
                     fmt::format("The history of the counters is not available: {}.", fault.cause),
                     "Check the cache folder's permissions and free space. It is tried again after each sweep.",
                     {.file = path}});
    }

    const Log& log_;
    std::mutex readers_, mutex_;
    std::optional<Database> database_;
    bool has_reported_ = false;
};

void Summary::add(const Sample& sample) {
    const auto count = static_cast<double>(++samples);
    transmit_bytes += (sample.transmit_bytes - transmit_bytes) / count;
    transmit_wait += (sample.transmit_wait - transmit_wait) / count;
    peak_transmit_bytes = std::max(peak_transmit_bytes, sample.transmit_bytes);
    cable_errors += sample.cable_errors;
}

History::History(EventLoop& disk, const Log& log) : file_(std::make_unique<File>(disk, log)) {}

History::~History() = default;

void History::keep_in(const std::filesystem::path& folder) { file_->path = folder / store::history_format.file_name; }

void History::record(std::shared_ptr<const Report> report, const PerformanceOptions& options, WallTime time) {
    if (options.history_age > 0h) file_->sweeps.post({std::move(report), options, time});
}

std::vector<Sample> History::samples(Guid node, PortNum port, WallTime since) const {
    return file_->samples(node, port, since);
}

void History::sum_up(Period& period, WallTime since, WallTime until) const { file_->sum_up(period, since, until); }

}  // namespace weft::perf
