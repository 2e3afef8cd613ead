#include "base/log_queue.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "base/text.hpp"

namespace weft {

class LogQueue::State {
public:
    State(Writer writer, std::size_t capacity_bytes) : writer_(std::move(writer)), capacity_bytes_(capacity_bytes) {}

    std::string post(LogLine line) {
        const std::scoped_lock lock(mutex_);
        bytes_ += size_of(line);
        lines_.push_back(std::move(line));
        while (bytes_ > capacity_bytes_ && lines_.size() > 1) {
            take_oldest();
            lose(1, "it takes them too slowly, or not at all");
        }
        changed_.notify_all();
        return std::exchange(unreported_cause_, {});
    }

    void run_on_writer(std::function<void()> task) {
        const std::scoped_lock lock(mutex_);
        task_ = std::move(task);
        changed_.notify_all();
    }

    bool flush(Instant deadline) {
        std::unique_lock lock(mutex_);
        return changed_.wait_until(lock, deadline, [this] { return !busy_ && !has_work(); });
    }

    // Tells the thread to end. False if it is in the middle of a write, which may never return.
    bool close() {
        const std::scoped_lock lock(mutex_);
        closed_ = true;
        changed_.notify_all();
        return !busy_;
    }

    void run() {
        std::unique_lock lock(mutex_);
        while (true) {
            changed_.wait(lock, [this] { return closed_ || has_work(); });
            if (closed_) return;
            busy_ = true;
            if (const auto task = std::exchange(task_, {})) {
                lock.unlock();
                task();
                lock.lock();
            } else {
                write_oldest(lock);
            }
            busy_ = false;
            if (!has_work()) changed_.notify_all();
        }
    }

private:
    static std::size_t size_of(const LogLine& line) { return sizeof line + line.text.size(); }

    [[nodiscard]] bool has_work() const { return task_ || !lines_.empty(); }

    LogLine take_oldest() {
        LogLine line = std::move(lines_.front());
        lines_.pop_front();
        bytes_ -= size_of(line);
        return line;
    }

    void lose(std::size_t count, std::string cause) {
        dropped_ += count;
        if (!std::exchange(losing_, true)) unreported_cause_ = std::move(cause);
    }

    void write_oldest(std::unique_lock<std::mutex>& lock) {
        const LogLine line = take_oldest();
        std::size_t gap = std::exchange(dropped_, 0);
        lock.unlock();
        std::error_code error = gap == 0 ? std::error_code{} : writer_({line.time, Severity::warning, gap_text(gap)});
        if (!error) {
            gap = 0;
            error = writer_(line);
        }
        lock.lock();
        if (error) lose(gap + 1, error.message());
        if (dropped_ == 0 && lines_.empty()) losing_ = false;
    }

    static std::string gap_text(std::size_t count) {
        return to_string(Diagnostic{
            "W1192", fmt::format("This log dropped {} here, which it could not take in time.", counted(count, "line")),
            "`weft events` has the latest. The fabric was managed all the same."});
    }

    const Writer writer_;
    const std::size_t capacity_bytes_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<LogLine> lines_;
    std::function<void()> task_;
    std::size_t bytes_ = 0;
    std::size_t dropped_ = 0;  // lines lost just before the oldest one in the queue
    std::string unreported_cause_;
    bool losing_ = false;  // true from the first loss until the writer has caught up
    bool busy_ = false;
    bool closed_ = false;
};

LogQueue::LogQueue(Writer writer, std::size_t capacity_bytes)
    : state_(std::make_shared<State>(std::move(writer), capacity_bytes)), thread_([state = state_] { state->run(); }) {}

LogQueue::~LogQueue() {
    if (state_->close())
        thread_.join();
    else
        thread_.detach();
}

std::string LogQueue::post(LogLine line) { return state_->post(std::move(line)); }
void LogQueue::run_on_writer(std::function<void()> task) { state_->run_on_writer(std::move(task)); }
bool LogQueue::flush(Instant deadline) { return state_->flush(deadline); }

}  // namespace weft
