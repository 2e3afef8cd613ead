#include "intent/rereader.hpp"

#include "base/alarm.hpp"

namespace weft {

Task<> Rereader::refresh() {
    constexpr Duration longest_read = 3s;
    if (!is_stale_) co_return;
    storage_.reread();
    if (read_files_ && !std::exchange(is_reading_, true)) read_files_();
    const Instant limit = loop_.now() + longest_read;
    while (true) {
        const bool is_merged = storage_.merge_reread();
        // At once, or files that arrive meanwhile would have the older drains stored over those just read.
        intent_.follow_storage();
        if ((is_merged && !is_reading_) || loop_.now() >= limit) break;
        co_await sleep_for(loop_, 1ms);
    }
    if (is_reading_) {
        refuse_files(fmt::format("reading them takes more than {}", readable(longest_read)));
        is_reading_ = true;
    }
    is_stale_ = false;
}

void Rereader::take_files(std::shared_ptr<const Config> files) {
    is_reading_ = false;
    intent_.take_files(std::move(files));
}

void Rereader::refuse_files(std::string_view why) {
    is_reading_ = false;
    if (intent_.current().files_in_doubt) return;
    const Diagnostic doubt{
        "E1176",
        intent_.current().inherited.is_confirmed
            ? fmt::format("The files could not be read again: {}. The policy in force stays as it is.", why)
            : fmt::format("The files could not be read again for a takeover: {}. As master, this manager "
                          "leaves ports the P_Keys that they have, and uses its older settings for the rest.",
                          why),
        "Mend the files, try them with `weft check`, and reload."};
    log_.report(doubt);
    intent_.revise([&doubt](Intent& intent) { intent.files_in_doubt = doubt; });
}

}  // namespace weft
