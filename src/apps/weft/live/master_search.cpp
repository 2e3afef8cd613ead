#include "apps/weft/live/master_search.hpp"

#include <future>
#include <set>

#include "apps/weft/live/client.hpp"

namespace weft::cli {
namespace {

constexpr Duration time_to_answer = 5s;
// Once a master has answered, the others have this long to say that they are one too.
constexpr Duration time_to_object = 100ms;

struct Account {
    DaemonConnection* manager = nullptr;
    std::string said = fmt::format("no answer within {}.", readable(time_to_answer));
    std::optional<std::string> master_guid;  // if it is a master; one manager may have several URLs
};

Account account_of(DaemonConnection& manager) {
    const auto reply = manager.send({"GET", "/v1/status"});
    if (!reply) return {&manager, to_string(reply.error())};
    const JsonValue status = JsonValue::parse(reply->body);
    if (status["error"]) return {&manager, diagnostic_text(status["error"])};
    if (!status["state"])
        return {&manager, fmt::format("its answer, of HTTP status {}, is not weftd's.", reply->status)};
    const std::vector<JsonValue> known = status["managers"].items();
    if (status["state"].raw() == "master") return {&manager, "master.", known.empty() ? "" : known[0]["guid"].raw()};
    if (status["master_url"])
        return {&manager, fmt::format("{}, with its master at {}", status["state"], status["master_url"])};
    if (known.size() > 1)
        return {&manager, fmt::format("{}, with its master on {}.", status["state"], known[1]["node"])};
    return {&manager, fmt::format("{}.", status["state"])};
}

std::vector<Account> ask_all(std::list<DaemonConnection>& managers) {
    std::mutex mutex;  // guards the next three
    std::vector<Account> accounts(managers.size());
    std::size_t silent = managers.size();
    Instant deadline = std::chrono::steady_clock::now() + time_to_answer;
    std::condition_variable heard;

    std::vector<std::future<void>> askers;
    askers.reserve(managers.size());
    for (auto account = accounts.begin(); DaemonConnection& manager : managers) {
        account->manager = &manager;
        askers.push_back(std::async(std::launch::async, [&, own = account++, asked = &manager] {
            Account given = account_of(*asked);
            const std::scoped_lock lock(mutex);
            if (given.master_guid) deadline = std::min(deadline, std::chrono::steady_clock::now() + time_to_object);
            *own = std::move(given);
            --silent;
            heard.notify_one();
        }));
    }
    std::unique_lock lock(mutex);
    while (silent > 0 && std::chrono::steady_clock::now() < deadline) heard.wait_until(lock, Instant(deadline));
    std::vector<Account> in_time = accounts;
    lock.unlock();

    for (std::size_t index = 0; index < askers.size(); ++index)
        while (!in_time[index].master_guid && askers[index].wait_for(1ms) != std::future_status::ready)
            in_time[index].manager->hang_up();
    return in_time;
}

}  // namespace

DaemonConnection& find_master(std::list<DaemonConnection>& managers) {
    const std::vector<Account> accounts = ask_all(managers);
    std::set<std::string> masters;
    for (const Account& each : accounts)
        if (each.master_guid) masters.insert(*each.master_guid);
    if (masters.size() == 1)
        return *std::ranges::find_if(accounts, [](const Account& each) {
                    return each.master_guid.has_value();
                })->manager;

    for (const Account& each : accounts)
        fmt::print(stderr, "{}: {}\n", printable(each.manager->address.text), each.said);
    if (masters.empty())
        throw Stop{refuse({{"E8321", "none of these managers answers as the master, so nothing was done.",
                            "During a takeover, try again. With one URL, `weft status` shows that manager."}},
                          Exit::unreachable)};
    throw Stop{
        refuse({{"E8322", "several of these managers are master, so nothing was done.",
                 "They are on different subnets, or theirs is cut in two. Give the URL of the one that you mean."}},
               Exit::unreachable)};
}

}  // namespace weft::cli
