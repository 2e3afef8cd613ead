#include "apps/weftd/process/signals.hpp"

#include <pthread.h>

namespace weft {

sigset_t block_signals(std::initializer_list<int> numbers) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : numbers) sigaddset(&signals, number);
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
