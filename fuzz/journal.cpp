// Whatever update a follower accepts, its weft.db can still be read, and can itself be followed.
#include "store/database/journal.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

namespace {

using namespace weft::store;

Edit any_edit(FuzzedDataProvider& input) {
    Edit edit{static_cast<Table>(input.ConsumeIntegralInRange<std::uint8_t>(0, table_count)), input.ConsumeBool()};
    for (int left = input.ConsumeIntegralInRange(0, 6); left > 0; --left)
        if (input.ConsumeBool())
            edit.row.emplace_back(input.ConsumeBool() ? input.ConsumeIntegral<std::uint64_t>() : std::uint64_t{1});
        else
            edit.row.emplace_back(input.ConsumeRandomLengthString(256));
    return edit;
}

Database empty_state() {
    Database database(":memory:", Database::Access::write);
    database.migrate(state_format);
    return database;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    FuzzedDataProvider input(data, size);
    JournalUpdate update{{input.ConsumeIntegral<std::uint64_t>(), 1}, std::vector<Edit>{}};
    for (std::uint64_t number = update.base.number; input.remaining_bytes() > 0;)
        if (input.ConsumeBool())
            update.whole_copy->push_back(any_edit(input));
        else
            update.entries.push_back({{++number, 1}, any_edit(input)});

    Database first = empty_state(), second = empty_state();
    const auto followed = attempt([&] {
        first.transaction([&] { Journal(first).follow(update); });
        return weft::Done{};
    });
    if (!followed && followed.error().unusable) std::abort();
    Journal(second).follow(Journal(first).update_after({}));
    if (read_state(first).registrations != read_state(second).registrations) std::abort();
    return 0;
}
