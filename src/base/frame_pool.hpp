// Recycles coroutine frames, so that a coroutine that runs once for each packet allocates nothing.
#pragma once

#include <array>
#include <cstddef>

namespace weft {

// For one thread. It must outlive the coroutines that use it.
class FramePool {
public:
    FramePool() = default;
    FramePool(const FramePool&) = delete;
    FramePool& operator=(const FramePool&) = delete;
    ~FramePool();

    // Without a pool, the frame comes from the heap.
    static void* take(FramePool* pool, std::size_t size);
    static void give_back(void* frame, std::size_t size);

private:
    struct alignas(std::max_align_t) Header {
        FramePool* pool;
        Header* next;
    };

    static constexpr std::size_t size_step = 64;
    static constexpr std::size_t size_class(std::size_t size) { return (size + size_step - 1) / size_step; }

    std::array<Header*, 64> spare_{};  // a free list for each size class
};

}  // namespace weft
