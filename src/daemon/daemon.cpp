#include "daemon/daemon.hpp"

#include "api/http/token.hpp"
#include "congestion/congestion_manager.hpp"
#include "daemon/files/cache_folder.hpp"
#include "daemon/files/dump_writer.hpp"
#include "daemon/files/reloading.hpp"
#include "jobs/time_limits.hpp"
#include "replica/http_link.hpp"

namespace weft {
namespace {

replica::Setup peers_of(const ApiOptions& options, store::EventLog& events, std::function<void()> look_at_files) {
    replica::Setup setup{.events = &events, .look_at_files = std::move(look_at_files)};
    for (const std::string& url : options.peers)
        setup.links.push_back(replica::make_http_link(url, api::read_token(options.token_file), options));
    return setup;
}

}  // namespace

template <class Argument>
std::function<void(Argument)> Daemon::to_all(void (Service::*tell)(Argument)) {
    return [this, tell](const Argument& argument) {
        for (const auto& service : services_) std::invoke(tell, *service, argument);
    };
}

Daemon::Daemon(Loops loops, Transport& transport, Storage& storage, const std::shared_ptr<const Config>& config,
               const Log& log, Finished finished, std::function<void()> read_files, replica::Setup peers)
    : transport_(transport),
      log_(log),
      history_(loops.disk, log),
      replica_(peers.links.empty() ? nullptr
                                   : std::make_unique<replica::Replica>(loops.manager, storage, std::move(peers), log)),
      manager_(loops.manager, loops.planning, transport, storage, replica_ ? *replica_ : no_peers_, config, log,
               {.publish = to_all(&Service::publish),
                .forward = to_all(&Service::forward),
                .finished = std::move(finished),
                .busy = to_all(&Service::yield),
                .read_files = std::move(read_files)}) {
    const auto record = [this](std::shared_ptr<const perf::Report> report, const PerformanceOptions& options) {
        history_.record(std::move(report), options,
                        std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()));
        health_->look_soon();
    };
    const auto wall_clock = [] { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); };
    // The services, one line each.
    counters_ = &add<perf::PerformanceManager>(loops.counters, config->performance, record, wall_clock);
    manager_.answer_for(add<congestion::CongestionManager>(loops.manager, manager_.write_access(), storage.journal()));
    health_ = &add<health::Monitor>(loops.health, storage.journal(), [this] { return counters_->report(); });
    add<jobs::TimeLimits>(loops.health, storage.journal(), wall_clock);
    administrator_ =
        &add<sa::Administrator>(loops.administration, replica_ ? &replica_->registrations() : storage.registrations());
}

Daemon::Daemon(Loops loops, Transport& transport, CacheFolder& cache, Reloader& reloader, Finished finished)
    : Daemon(
          loops, transport, cache.storage(), reloader.config(), cache.log(), std::move(finished),
          [this] { reloading_->read_for_takeover(); },
          peers_of(reloader.config()->api, cache.events(), [this] { reloading_->look_at_files(); })) {
    history_.keep_in(reloader.config()->cache_folder);
    dumps_ = &add<DumpWriter>(loops.disk, reloader.config()->dump_folder);
    reloading_ = std::make_unique<Reloading>(reloader, manager_, cache);
}

Daemon::~Daemon() { transport_.stop(); }

Result<Done> Daemon::start() {
    // Setting IsSM draws traps and queries at once, so the receiver comes first.
    transport_.start([this](const Incoming& incoming) { dispatch(incoming); });
    auto announced = transport_.set_is_sm(true);
    if (announced) manager_.start();
    return announced;
}

void Daemon::dispatch(const Incoming& incoming) {
    if (incoming.bytes.size() < wire::mad_header_size) return;
    const wire::MadClass mad_class = wire::decode<wire::MadHeader>(incoming.bytes).mad_class;
    if (mad_class == wire::MadClass::directed_route || mad_class == wire::MadClass::lid_routed)
        return manager_.receive(incoming);
    for (const auto& service : services_)
        if (service->mad_class() == mad_class) service->receive(incoming);
}

api::Sources Daemon::api_sources(const store::EventLog& events) {
    api::Sources sources{manager_, *administrator_, *counters_, *health_, history_, events, log_};
    if (reloading_) sources.reload = [this] { return reload(); };
    if (replica_) sources.answer_peer = std::bind_front(&Daemon::answer_peer, this);
    return sources;
}

void Daemon::answer_peer(std::string_view request, bool is_confidential,
                         std::function<void(Result<std::string>)> reply) {
    auto message = replica::decode(request);
    if (!message) return reply(message.error());
    replica_->answer(*std::move(message), is_confidential,
                     [send = std::move(reply)](const Result<replica::Message>& answer) {
                         answer ? send(encode(*answer)) : send(answer.error());
                     });
}

void Daemon::open_api(api::Sources sources, const Config& config) {
    api::Server& server = add_api(std::move(sources));
    const ApiOptions& options = config.api;
    if (const std::filesystem::path path = api::socket_path(config); !path.empty())
        if (const auto opened = server.listen_on_socket(path, options.socket_group); !opened)
            log_.report(opened.error());
    if (options.listen.empty()) return;
    if (const auto port = server.listen_on_network(options))
        log_.info("The API and the web page are at http{}://{}:{}/", options.certificate_file.empty() ? "" : "s",
                  options.listen.substr(0, options.listen.rfind(':')), *port);
    else
        log_.report(port.error());
}

Result<api::Sources::Reloaded, Diagnostics> Daemon::reload() { return reloading_->reload(); }

void Daemon::write_dumps() { dumps_->write_all(); }

}  // namespace weft
