// The way to one peer: HTTP in weftd, and a simulated network in tests.
#pragma once

#include <functional>

#include "replica/message.hpp"

namespace weft::replica {

class Link {
public:
    using Reader = std::function<void(Result<Message>)>;

    Link() = default;
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    virtual ~Link() = default;

    [[nodiscard]] virtual const std::string& url() const = 0;
    // Whether M_Keys and SM_Keys may travel on it.
    [[nodiscard]] virtual bool is_confidential() const = 0;
    // Returns at once. `reader` is called once, on any thread, and never after the link's end. One request at a time.
    virtual void send(Message request, Reader reader) = 0;
};

// The peer did not answer. Any other failure means that it, or this manager, refused.
inline constexpr Code no_answer{"W2503"};

}  // namespace weft::replica
