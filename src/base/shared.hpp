// Copy-on-write values, so that successive snapshots of the fabric share whatever did not change.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace weft {

// Copying a Shared is cheap. The value itself is copied only by edit(), and only if there is another holder. Different
// holders may be on different threads.
template <class T>
class Shared {
public:
    Shared() : box_(new Box) {}
    explicit Shared(T value) : box_(new Box{std::move(value)}) {}
    Shared(const Shared& other) noexcept : box_(other.box_) { box_->holders.fetch_add(1, std::memory_order_relaxed); }
    Shared& operator=(Shared other) noexcept {
        std::swap(box_, other.box_);
        return *this;
    }
    ~Shared() {
        if (box_->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) delete box_;
    }

    const T& operator*() const { return box_->value; }
    const T* operator->() const { return &box_->value; }

    // The reference is good until this holder is next copied.
    T& edit() {
        // std::shared_ptr cannot do this: its use_count() does not order the last reader before the writer.
        if (box_->holders.load(std::memory_order_acquire) > 1) *this = Shared(box_->value);
        return box_->value;
    }

    // Whether both hold the very same object: a quick proof of equality. False proves nothing.
    [[nodiscard]] bool shares_with(const Shared& other) const { return box_ == other.box_; }

private:
    struct Box {
        T value{};
        std::atomic<std::size_t> holders = 1;
    };

    Box* box_;
};

}  // namespace weft
