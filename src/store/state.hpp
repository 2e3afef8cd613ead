// All that a manager finds in its cache folder when it starts.
#pragma once

#include <vector>

#include "store/event.hpp"
#include "store/registrations.hpp"
#include "store/storage.hpp"

namespace weft::store {

struct State {
    Storage::Values values;
    std::vector<Update> journal;  // whole topics
    Registrations registrations;
    std::vector<NumberedEvent> events;  // the oldest first
};

}  // namespace weft::store
