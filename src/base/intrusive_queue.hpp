// A FIFO queue whose links live in its items. Queuing never allocates, and an item that is destroyed leaves by itself.
#pragma once

namespace weft {

// The base class of an item, which can be in one queue at a time.
class QueueLink {
public:
    QueueLink() = default;
    QueueLink(const QueueLink&) = delete;
    QueueLink& operator=(const QueueLink&) = delete;
    ~QueueLink() { leave_queue(); }

    void leave_queue() {
        previous_->next_ = next_;
        next_->previous_ = previous_;
        previous_ = next_ = this;
    }

private:
    template <class>
    friend class IntrusiveQueue;

    QueueLink* previous_ = this;
    QueueLink* next_ = this;
};

// It does not own its items.
template <class Item>
class IntrusiveQueue {
public:
    [[nodiscard]] bool empty() const { return ends_.next_ == &ends_; }

    void push(QueueLink& item) {
        item.leave_queue();
        item.previous_ = ends_.previous_;
        item.next_ = &ends_;
        ends_.previous_->next_ = &item;
        ends_.previous_ = &item;
    }

    // Null if the queue is empty.
    Item* pop() {
        if (empty()) return nullptr;
        QueueLink* first = ends_.next_;
        first->leave_queue();
        return static_cast<Item*>(first);
    }

private:
    QueueLink ends_;  // the sentinel of a circular list
};

}  // namespace weft
