// While a manager stands by or is cut off, operators edit the files that it shares with the master, and copy guid2lid
// to it. So it reads them again before it writes anything.
#pragma once

#include <functional>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "base/task.hpp"
#include "intent/intent.hpp"

namespace weft {

class Rereader {
public:
    // `read_files` starts the reading on another thread, and is empty if there are no files. It ends in a call of
    // take_files() or refuse_files().
    Rereader(EventLoop& loop, Storage& storage, IntentKeeper& intent, const Log& log, std::function<void()> read_files)
        : loop_(loop), storage_(storage), intent_(intent), log_(log), read_files_(std::move(read_files)) {}

    void mark_stale() { is_stale_ = true; }
    // Reads the files again if mark_stale() was called. A disk that hangs delays it by 3 s at most.
    Task<> refresh();

    void take_files(std::shared_ptr<const Config> files);
    // `why` is a clause.
    void refuse_files(std::string_view why);

private:
    EventLoop& loop_;
    Storage& storage_;
    IntentKeeper& intent_;
    const Log& log_;
    std::function<void()> read_files_;
    bool is_stale_ = false;
    bool is_reading_ = false;
};

}  // namespace weft
