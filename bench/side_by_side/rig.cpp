#include "rig.hpp"

#include "base/text.hpp"
#include "fabric/fabric_file.hpp"

namespace weft::bench {
namespace {

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string last_line(const std::string& text) {
    const auto all = words(text, "\n");
    return all.empty() ? "" : std::string(trimmed(all.back()));
}

}  // namespace

Rig::Rig(Topology topology, const Timing& timing)
    : topology_(std::move(topology)),
      timing_(timing),
      counts_(PacketCounts::map(folder_.write("counts", std::string(sizeof(PacketCounts), '\0')).c_str())) {
    if (counts_ == nullptr) throw std::runtime_error("cannot write in " + folder_.path().string());
    std::size_t ports = 0;
    for (const NodeId id : topology_.nodes()) ports += topology_[id].ports.size();
    const auto room = [](std::size_t count) { return std::to_string((2 * count) + 16); };
    simulator_ = std::make_unique<test::Process>(
        Words{"ibsim", "-s", "-N", room(topology_.nodes().size()), "-S",
              std::to_string(topology_.switches().size() + 8), "-P", room(ports), "-L", "49152",
              folder_.write("fabric.net", write_fabric(topology_))},
        folder_.path() / "ibsim", test::Variables{{"IBSIM_SOCKNAME", folder_.path().filename()}});
    if (!simulator_->wait_for("sim> ", 1, 10min))
        throw std::runtime_error("ibsim did not start: " + last_line(simulator_->output()));
}

Rig::~Rig() { ::munmap(counts_, sizeof(PacketCounts)); }

std::string Rig::ibsim_name(NodeId id) const {
    return fmt::format("{}-{:016x}", topology_[id].is_switch() ? 'S' : 'H', topology_[id].guid.value());
}

test::Variables Rig::on(NodeId host, const std::string& preload) const {
    return {{"IBSIM_SOCKNAME", folder_.path().filename()},
            {"SIM_HOST", ibsim_name(host)},
            {counts_variable, folder_.path() / "counts"},
            {"LD_PRELOAD", preload}};
}

std::unique_ptr<test::Process> Rig::spawn(Words command, NodeId host, const std::string& subfolder) {
    // ibsim hangs with a few hundred packets outstanding, and OpenSM's default is 500.
    const std::string options = folder_.write("options", "perfmgr_max_outstanding_queries 64\n");
    const std::string counter = own_program().parent_path() / "../lib/libweft_packet_counter.so";
    command.insert(command.begin() + 1, {"-F", options, "-f", "log"});
    const std::filesystem::path folder = subfolder.empty() ? folder_.path() : folder_.path() / subfolder;
    test::Variables variables = on(host, counter + " " WEFT_UMAD2SIM);
    variables["OSM_CACHE_DIR"] = variables["OSM_TMP_DIR"] = folder;
    std::filesystem::remove(folder / "manager/log");
    return std::make_unique<test::Process>(command, folder / "manager", variables);
}

void Rig::await(std::string_view what, const std::function<bool()>& condition) {
    const auto met = [&] {
        if (const auto status = manager_ ? manager_->wait({}) : std::nullopt)
            throw std::runtime_error(
                fmt::format("it ended with status {}: {}", *status, last_line(manager_->output())));
        return condition();
    };
    if (!test::eventually(met, timing_.limit))
        throw std::runtime_error(fmt::format("no {} within {} s", what, timing_.limit / 1s));
}

void Rig::settle(bool while_busy) {
    const double allowed = 0.04 * std::chrono::duration<double>(timing_.quiet).count();
    std::int64_t smps = -1;
    double used = 0;
    Instant since;
    await("end", [&] {
        const Instant now = std::chrono::steady_clock::now();
        if (counts_->cabled_smps != smps || (!while_busy && processor_seconds() > used + allowed))
            std::tie(smps, used, since) = std::tuple{counts_->cabled_smps.load(), processor_seconds(), now};
        return now - since >= timing_.quiet;
    });
}

Work Rig::measure(const std::function<void()>& event, bool while_busy) {
    const std::int64_t smps = counts_->smps, sets = counts_->sets, writes = counts_->unicast_writes;
    const std::int64_t began = nanoseconds_now();
    event();
    await("Set", [&] { return counts_->sets > sets; });
    settle(while_busy);
    return {static_cast<double>(counts_->last_set - began) / 1e9, counts_->smps - smps,
            counts_->unicast_writes - writes};
}

void Rig::stop() {
    if (manager_) manager_->stop();
    manager_.reset();
}

Work Rig::start(const Words& command) {
    stop();
    return measure([&] { launch(command); });
}

std::string Rig::run_once(const Words& command) {
    launch(command);
    const auto status = manager_->wait(timing_.limit);
    if (!status) throw std::runtime_error(fmt::format("no end within {} s", timing_.limit / 1s));
    if (*status != 0) throw std::runtime_error(fmt::format("it ended with status {}", *status));
    return manager_->output();
}

Work Rig::cut(PortRef port, bool while_busy) {
    topology_.disconnect(port);
    return measure([&] { simulator_->type(fmt::format("Unlink \"{}\"[{}]\n", ibsim_name(port.node), port.port)); },
                   while_busy);
}

Work Rig::mend(PortRef port, PortRef peer) {
    topology_.connect(port, peer);
    return measure([&] { simulator_->type(fmt::format("ReLink \"{}\"[{}]\n", ibsim_name(port.node), port.port)); });
}

Work Rig::remove(SwitchId id) {
    topology_.set_present(id, false);
    return measure([&] { simulator_->type(fmt::format("Unlink \"{}\"\n", ibsim_name(topology_[id].node))); });
}

std::vector<double> Rig::client(const std::string& job, NodeId host) { return figures_of(*start_client(job, host)); }

std::unique_ptr<test::Process> Rig::start_client(const std::string& job, NodeId host) {
    const Words command{own_program(),
                        "client",
                        job,
                        folder_.write("now.net", write_fabric(topology_)),
                        topology_.name(host),
                        fmt::to_string(std::chrono::duration<double>(timing_.load).count())};
    return std::make_unique<test::Process>(command, folder_.path() / "client", on(host, WEFT_UMAD2SIM));
}

std::vector<double> Rig::figures_of(test::Process& client) const {
    const auto status = client.wait(timing_.limit);
    if (!status) throw std::runtime_error(fmt::format("the client did not end within {} s", timing_.limit / 1s));
    const std::string answer = last_line(client.output());
    if (*status != 0) throw std::runtime_error(answer);
    std::vector<double> figures;
    for (const std::string_view figure : words(answer)) figures.push_back(std::stod(std::string(figure)));
    return figures;
}

double processor_seconds_of(const test::Process& process) {
    clockid_t clock{};
    timespec used{};
    if (::clock_getcpuclockid(process.pid(), &clock) != 0 || ::clock_gettime(clock, &used) != 0)
        throw std::runtime_error("it has ended");
    return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

double Rig::peak_megabytes() const {
    const std::string status = test::contents_of(fmt::format("/proc/{}/status", manager_->pid()));
    return std::stod(status.substr(status.find("VmHWM:")).substr(sizeof "VmHWM")) / 1024;
}

}  // namespace weft::bench
