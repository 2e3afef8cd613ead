#include "base/frame_pool.hpp"

#include <sanitizer/asan_interface.h>

#include <new>
#include <utility>

namespace weft {

FramePool::~FramePool() {
    for (Header* header : spare_)
        while (header != nullptr) ::operator delete(std::exchange(header, header->next));
}

void* FramePool::take(FramePool* pool, std::size_t size) {
    const std::size_t kind = size_class(size);
    if (pool != nullptr && kind >= pool->spare_.size()) pool = nullptr;
    if (pool == nullptr || pool->spare_[kind] == nullptr)
        return new (::operator new(sizeof(Header) + (kind * size_step))) Header{pool, nullptr} + 1;
    Header* header = std::exchange(pool->spare_[kind], pool->spare_[kind]->next);
    ASAN_UNPOISON_MEMORY_REGION(header + 1, size);
    return header + 1;
}

void FramePool::give_back(void* frame, std::size_t size) {
    Header* header = static_cast<Header*>(frame) - 1;
    if (header->pool == nullptr) return ::operator delete(header);
    ASAN_POISON_MEMORY_REGION(frame, size);
    header->next = std::exchange(header->pool->spare_[size_class(size)], header);
}

}  // namespace weft
