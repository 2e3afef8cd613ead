// Keeps the picture of the fabric in the journal equal to the master's latest snapshot. The encoding runs on the
// planning thread, in slices so short that no repair waits for it.
#pragma once

#include <memory>

#include "base/offload.hpp"
#include "snapshot/snapshot.hpp"
#include "store/journal/journal.hpp"

namespace weft::sm {

// For the manager's thread.
class PictureKeeper {
public:
    PictureKeeper(EventLoop& loop, Offload& thread, store::Journal& journal)
        : loop_(loop), thread_(thread), journal_(journal) {}

    void follow(std::shared_ptr<const Snapshot> snapshot);
    // Another manager is to be the master, and the journal's picture is then that one's.
    void stop();
    // Returns when the journal has the latest snapshot, or after a second if the planning thread is busy.
    Task<> flush();

private:
    Task<> keep_up();

    EventLoop& loop_;
    Offload& thread_;
    store::Journal& journal_;
    std::shared_ptr<const Snapshot> latest_, written_;
    Alarm due_{loop_};
    Task<> keeping_up_;
};

}  // namespace weft::sm
