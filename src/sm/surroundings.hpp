// What outlasts a term, and each term is given.
#pragma once

#include <functional>

#include "base/offload.hpp"
#include "intent/rereader.hpp"
#include "sm/election/pause_guard.hpp"
#include "sm/election/role.hpp"
#include "sm/warm/picture_keeper.hpp"
#include "snapshot/device_writer.hpp"
#include "snapshot/status.hpp"

namespace weft::sm {

struct Surroundings {
    EventLoop& loop;
    PauseGuard& port;
    Storage& storage;
    const Log& log;
    ThrottledLog& warnings;
    IntentKeeper& intent;
    Rereader& rereader;
    Peers& peers;
    Role& role;
    Offload& planning;
    PictureKeeper& picture;

    std::function<void(std::shared_ptr<const Snapshot>)> publish;
    std::function<void(bool busy)> busy;
    std::function<void(const Diagnostic&)> warned;

    bool reassign_lids = false;  // weftd -r: ignore the LIDs and routes found, until the process's first snapshot
    // Set from when this manager begins to stand by until its first snapshot as master.
    std::shared_ptr<const Config> config_as_standby;
    ChangeTimes change_times;
    std::vector<DeviceWriter*> writers;
};

}  // namespace weft::sm
