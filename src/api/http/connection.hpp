#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace weft::api {

using TlsSettings = std::shared_ptr<ssl_ctx_st>;
// The key may be in the certificate's file.
Result<TlsSettings> load_tls(const std::string& certificate_file, const std::string& key_file);

// One client, for one request, within limits of size and time that hold however it spreads its bytes. The HTTP library
// has only a timeout for each read.
class Connection {
public:
    // The socket must not block. Without settings, it is plain.
    Connection(FileDescriptor socket, const TlsSettings& tls);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    // The number of bytes, or 0 at the end or a limit.
    std::size_t read(std::span<char> into);
    bool write(std::string_view text);
    [[nodiscard]] bool has_hung_up() const;
    // Lets the client read the answer, even if it sent more than was read.
    void finish();
    [[nodiscard]] int socket() const { return socket_.get(); }

    // These two are for any thread. How long it has waited for the client in all, or 0 unless it waits now.
    [[nodiscard]] Duration stalled_for() const;
    void cut() const;

private:
    // Repeats `attempt` until it moves some bytes, or the client has used up its time.
    std::size_t transfer(short direction, Duration allowed, const std::function<long()>& attempt);
    bool await(short events, Duration allowed);

    FileDescriptor socket_;
    ssl_st* tls_ = nullptr;
    std::string received_;
    std::size_t taken_ = 0;
    Duration stalled_{};
    std::atomic<Instant> stalled_since_{};  // as if all the waiting were one stretch
};

}  // namespace weft::api
