#pragma once

namespace weft {

// The base of an item that can wait in one IntrusiveQueue at a time. It leaves the queue when it is destroyed.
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

// A queue that neither owns nor allocates.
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
    QueueLink ends_;
};

}  // namespace weft
