// A cache folder that takes its time, so that a kill loses what was saved last.
#pragma once

#include "support/cluster.hpp"

namespace weft::test {

class SlowDisk final : public Storage {
public:
    SlowDisk(EventLoop& loop, const Station& station, Duration delay = 300ms)
        : loop_(loop), delay_(delay), written_(loop, [this, &station] {
              if (station.daemon) write();
          }) {}

    [[nodiscard]] Durability durability(StoredItem item) const override {
        const bool is_safe = item == StoredItem::orders ? journal().last_order() <= safe_number_ : latest() == safe_;
        return is_safe ? Durability::safe : Durability::pending;
    }
    [[nodiscard]] std::uint64_t safe_number() const override { return safe_number_; }

    // Before the next daemon starts.
    void lose_pending() {
        save_lids(*safe_.lids);
        journal().start_from(safe_journal_);
        safe_ = latest();
        safe_number_ = journal().last();
    }

private:
    void changed() override { written_.start_no_later_than(loop_.now() + delay_); }

    void write() {
        std::vector<std::pair<store::Topic, std::uint64_t>> whole;
        for (const store::Topic topic : store::all_topics)
            if (is_stored(topic)) whole.emplace_back(topic, 0);
        safe_ = latest();
        safe_journal_ = journal().updates_after(whole);
        safe_number_ = journal().last();
    }

    EventLoop& loop_;
    Duration delay_;
    Values safe_ = latest();
    std::vector<store::Update> safe_journal_;
    std::uint64_t safe_number_ = journal().last();
    Timer written_;
    store::Journal::Watch watch_{journal(), [this](store::Topic) { changed(); }};
};

}  // namespace weft::test
