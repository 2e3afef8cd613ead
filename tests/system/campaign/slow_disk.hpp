// A cache folder that takes its time, so that a kill loses what was saved last.
#pragma once

#include "support/cluster.hpp"

namespace weft::test {

class SlowDisk final : public Storage {
public:
    SlowDisk(EventLoop& loop, const Station& station)
        : loop_(loop), written_(loop, [this, &station] {
              if (station.daemon) safe_ = latest();
          }) {}

    [[nodiscard]] Durability durability(StoredItem /*item*/) const override {
        return latest() == safe_ ? Durability::safe : Durability::pending;
    }

    // Before the next daemon starts.
    void lose_pending() {
        save_lids(*safe_.lids);
        save_drains(*safe_.drains);
        safe_ = latest();
    }

private:
    void changed() override { written_.start_no_later_than(loop_.now() + 300ms); }

    EventLoop& loop_;
    Values safe_ = latest();
    Timer written_;
};

}  // namespace weft::test
