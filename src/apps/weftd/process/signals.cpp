#include "apps/weftd/process/signals.hpp"

#include <pthread.h>

namespace weft {

void block_signal(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

sigset_t block_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2}) sigaddset(&signals, number);
    // A write of the log may raise these, which would end or stop the whole process.
    for (const int number : {SIGPIPE, SIGXFSZ, SIGTTOU}) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return signals;
}

SignalThread::SignalThread(const sigset_t& signals, std::function<void(int)> handler)
    : thread_([signals, handle = std::move(handler)](const std::stop_token& stop) {
          for (int number = 0; sigwait(&signals, &number) == 0 && !stop.stop_requested();) handle(number);
      }) {}

SignalThread::~SignalThread() {
    thread_.request_stop();
    pthread_kill(thread_.native_handle(), SIGUSR1);
}

}  // namespace weft
