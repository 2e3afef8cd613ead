// The management network between a cluster's managers, in virtual time. It can be slow, lose messages, and be split.
#pragma once

#include <map>
#include <random>
#include <set>

#include "replica/link.hpp"

namespace weft::test {

class PeerNetwork {
public:
    using Reply = std::function<void(Result<std::string>)>;
    // Returns false if nothing listens there.
    using Server = std::function<bool(std::string_view request, bool is_confidential, Reply)>;

    explicit PeerNetwork(EventLoop& loop) : loop_(loop), timer_(loop, [this] { run_due(); }) {}

    void serve(const std::string& url, Server server) { servers_[url] = std::move(server); }
    std::unique_ptr<replica::Link> link(const std::string& from, const std::string& to) {
        return std::make_unique<Link>(*this, from, to);
    }

    Duration delay = 100us;  // each way
    unsigned loses_one_in = 0;
    bool is_confidential = true;
    std::set<std::pair<std::string, std::string>> blocked;  // the first cannot call the second
    std::function<void(std::string& bytes)> tap;            // sees each message, and may change it

private:
    class Link final : public replica::Link {
    public:
        Link(PeerNetwork& network, std::string from, std::string to)
            : network_(network), from_(std::move(from)), to_(std::move(to)) {}

        [[nodiscard]] const std::string& url() const override { return to_; }
        [[nodiscard]] bool is_confidential() const override { return network_.is_confidential; }

        void send(replica::Message request, Reader reader) override {
            reader_ = std::make_shared<Reader>(std::move(reader));
            const Reply finish = [waiting = std::weak_ptr(reader_)](const Result<std::string>& bytes) {
                if (const auto read = waiting.lock(); read && *read)
                    std::exchange(*read, {})(bytes ? replica::decode(*bytes) : Result<replica::Message>(bytes.error()));
            };
            network_.call({from_, to_}, encode(request), finish);
        }

    private:
        PeerNetwork& network_;
        std::string from_, to_;
        std::shared_ptr<Reader> reader_;
    };

    using Way = std::pair<std::string, std::string>;

    void call(const Way& way, std::string request, const Reply& finish) {
        const Diagnostic silence{replica::no_answer, "it does not answer.", "Start it."};
        after(2s, [=] { finish(silence); });
        carry(way, std::move(request), [=, this](const Result<std::string>& arrived) {
            const Reply send_back = [=, this](Result<std::string> reply) { carry(way, std::move(reply), finish); };
            if (!servers_.contains(way.second) || !servers_[way.second](*arrived, is_confidential, send_back))
                send_back(silence);
        });
    }

    void carry(const Way& way, Result<std::string> bytes, const Reply& arrive) {
        if (blocked.contains(way) || (loses_one_in != 0 && dice_() % loses_one_in == 0)) return;
        if (tap && bytes) tap(*bytes);
        after(delay, [arrive, carried = std::move(bytes)] { arrive(carried); });
    }

    void after(Duration wait, std::function<void()> action) {
        due_.emplace(loop_.now() + wait, std::move(action));
        timer_.start_at(due_.begin()->first);
    }

    void run_due() {
        due_.extract(due_.begin()).mapped()();
        if (!due_.empty()) timer_.start_at(due_.begin()->first);
    }

    EventLoop& loop_;
    std::map<std::string, Server> servers_;
    std::multimap<Instant, std::function<void()>> due_;
    std::minstd_rand dice_;
    Timer timer_;
};

}  // namespace weft::test
