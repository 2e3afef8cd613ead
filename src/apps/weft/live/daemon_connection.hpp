// HTTP to one weftd. A question may be asked again if the manager is crowded, but an order is sent only once. The token
// goes beyond loopback in clear text only if the manager has said that it takes it so.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "api/http/socket_name.hpp"
#include "apps/weft/live/daemon_address.hpp"
#include "base/time.hpp"

namespace httplib {
class ClientImpl;
}

namespace weft::cli {

class DaemonConnection {
public:
    struct Request {
        std::string method, target, body;
        std::function<void(std::string_view)> take;  // if set, it gets the body of a 200 piece by piece
    };
    struct Reply {
        int status = 0;
        std::string body;
        std::optional<std::uint64_t> retry_after_seconds;
        bool takes_token = false;
    };

    explicit DaemonConnection(DaemonAddress where);
    ~DaemonConnection();

    Result<Reply> send(const Request& request);
    // For another thread: makes send() fail soon. A connection that is opened at this moment needs a second call.
    void hang_up();
    [[nodiscard]] bool withholds_token() const { return !address.token.empty() && sends_token_ == false; }

    const DaemonAddress address;

private:
    Result<Reply> send_until_heard(const Request& request);
    // Whether that time has passed without a hang_up().
    bool pause(Duration time);

    std::optional<api::SocketName> socket_name_;
    std::unique_ptr<httplib::ClientImpl> client_;
    std::optional<bool> sends_token_;  // none until that is known

    std::mutex mutex_;       // guards the rest
    FileDescriptor socket_;  // a copy of the library's
    bool has_hung_up_ = false;
    std::condition_variable hung_up_;
};

}  // namespace weft::cli
