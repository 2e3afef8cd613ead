#include "sm/devices/keyring.hpp"

#include <openssl/hmac.h>

#include <algorithm>
#include <map>

namespace weft::sm {
namespace {

using wire::PortInfo;

constexpr std::size_t most_common_keys = 2;

// A one-way function, so that a host that reads its own key learns nothing of the others.
std::uint64_t derive_key(std::uint64_t secret, Guid port) {
    const std::array<std::uint64_t, 2> inputs{htobe64(secret), htobe64(port.value())};
    std::array<std::uint64_t, 4> digest{};
    HMAC(EVP_sha256(), inputs.data(), sizeof secret, reinterpret_cast<const unsigned char*>(&inputs[1]), sizeof secret,
         reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return std::max<std::uint64_t>(be64toh(digest[0]), 1);
}

auto keys_of(const KeyRecords::Keys& keys, Guid port) {
    return std::ranges::subrange(keys.lower_bound({port, 0}), keys.upper_bound({port, UINT64_MAX}));
}

void erase_port(KeyRecords::Keys& keys, Guid port) {
    const auto own = keys_of(keys, port);
    keys.erase(own.begin(), own.end());
}

bool is_saved(const KeyRecords& records, const KeyRecords::Keys::value_type& key) {
    return records.held.contains(key) || records.pending.contains(key);
}

}  // namespace

Keyring::Keyring(const FabricState& fabric, Storage& storage, Guid own_port, std::shared_ptr<const Config> config)
    : fabric_(fabric), storage_(storage), own_port_(own_port), config_(std::move(config)) {
    find_common_keys();
}

void Keyring::reconfigure(std::shared_ptr<const Config> config) {
    // A standby has written no key and so has none on record, but ports hold the old one until the master changes it.
    KeyRecords records = storage_.keys();
    if (config_->m_key != 0 && (config->m_key != config_->m_key || config->m_key_per_port != config_->m_key_per_port)) {
        for (const EndPortId id : fabric_.topology.end_ports()) {
            const Guid port = fabric_.topology[id].guid;
            if (port && keys_of(records.held, port).empty()) records.pending.emplace(port, wanted(port));
        }
        for (const auto& [near, far] : new_cables()) records.neighbours[near] = far;
    }
    config_ = std::move(config);
    derived_.clear();
    save(std::move(records));
}

void Keyring::save(KeyRecords records) {
    storage_.save_keys(std::move(records));
    find_common_keys();
}

void Keyring::find_common_keys() {
    std::map<std::uint64_t, std::size_t> holders;
    for (const KeyRecords::Keys* keys : {&storage_.keys().held, &storage_.keys().pending})
        for (const auto& [port, key] : *keys) ++holders[key];
    common_keys_.clear();
    for (const auto& [key, count] : holders)
        if (key != 0 && count > 1) common_keys_.push_back(key);
    std::ranges::stable_sort(common_keys_, std::greater{}, [&](std::uint64_t key) { return holders[key]; });
    common_keys_.resize(std::min(common_keys_.size(), most_common_keys));
}

bool Keyring::is_idle() const {
    return config_->m_key == 0 && by_port_.empty() && storage_.keys().held.empty() && storage_.keys().pending.empty();
}

std::uint64_t Keyring::wanted(Guid port) const {
    if (!config_->m_key_per_port || config_->m_key == 0) return config_->m_key;
    if (!port) return 0;
    std::uint64_t& key = derived_[port];
    if (key == 0) key = derive_key(config_->m_key, port);
    return key;
}

KeyRecords::PortByGuid Keyring::plug_of(PortRef port) const {
    const Node& node = fabric_.topology[port.node];
    return {fabric_.topology[node.ports[node.is_switch() ? management_port : port.port].end_port].guid, port.port};
}

Guid Keyring::port_behind(Target target) const {
    if (!target.via || target == Target{fabric_.own.node}) return own_port_;
    if (const auto seen = sighted_.find(target); seen != sighted_.end()) return seen->second;
    if (const PortRef port = fabric_.port_at(target)) return plug_of(port).first;
    const KeyRecords::Neighbours& remembered = storage_.keys().neighbours;
    const auto found = remembered.find(plug_of({target.via, target.exit}));
    return config_->m_key_lookup && found != remembered.end() ? found->second.first : Guid{};
}

// The likeliest first. A port without a key takes any, so 0 is never worth a try.
std::vector<std::uint64_t> Keyring::candidates(Guid port) const {
    std::vector<std::uint64_t> keys;
    const auto add = [&keys](std::uint64_t key) {
        if (key != 0 && std::ranges::count(keys, key) == 0) keys.push_back(key);
    };
    for (const KeyRecords::Keys* recorded : {&storage_.keys().held, &storage_.keys().pending})
        for (const auto& [holder, key] : keys_of(*recorded, port)) add(key);
    add(wanted(port));
    if (config_->m_key_lookup) std::ranges::for_each(common_keys_, add);
    if (keys.empty()) keys.push_back(0);
    return keys;
}

std::uint64_t Keyring::key_for(Target target) const {
    if (is_idle()) return 0;
    const Guid port = port_behind(target);
    if (const auto next = by_port_.find(port); next != by_port_.end()) return next->second;
    if (const auto next = by_place_.find(target); !port && next != by_place_.end()) return next->second;
    return candidates(port).front();
}

void Keyring::unanswered(Target target, std::uint64_t shown) {
    if (is_idle() || key_for(target) != shown) return;
    const Guid port = port_behind(target);
    const std::vector<std::uint64_t> keys = candidates(port);
    const auto failed = std::ranges::find(keys, shown);
    // A key that is on no record was read from the port itself, so the request was only lost.
    if (failed == keys.end() && port && std::ranges::equal(keys, std::array{std::uint64_t{0}})) return;
    (port ? by_port_[port] : by_place_[target]) =
        failed == keys.end() || failed + 1 == keys.end() ? keys.front() : failed[1];
}

void Keyring::answered(const SmpRequest::Question& question, std::uint64_t shown, wire::Bytes sent, wire::Bytes reply) {
    const Target target = question.target;
    if (question.attribute == wire::NodeInfo::id && target.exit != management_port && !is_idle()) {
        const Guid port = wire::decode<wire::NodeInfo>(reply).port_guid;
        sighted_[target] = port;
        if (by_place_.erase(target) > 0 && port) by_port_.try_emplace(port, shown);
    }
    if (question.attribute != PortInfo::id) return;
    // A switch keeps its key on port 0.
    const PortRef place = fabric_.port_at(target);
    if (place && fabric_.topology[place.node].is_switch() && PortNum{question.modifier} != management_port) return;

    const bool is_set = question.method == wire::Method::set;
    const wire::Bytes telling = is_set ? sent : reply;
    if (is_idle() && std::ranges::count(telling.first(sizeof shown), 0) == sizeof shown) return;
    const auto info = wire::decode<PortInfo>(telling);
    const Guid port = port_behind(target);
    if (port && (info.m_key != 0 || is_set))
        by_port_[port] = info.m_key;
    else if (info.m_key_protection == 1)
        unanswered(target, shown);  // it hides its key from those who lack it
}

void Keyring::announce(const std::vector<PortRef>& ports) {
    KeyRecords::Keys news;
    for (const PortRef port : ports) {
        const std::pair entry{plug_of(port).first, wanted(plug_of(port).first)};
        if (entry.second == 0 || is_saved(*on_disk_, entry)) continue;
        waiting_.insert(port);
        if (!is_saved(storage_.keys(), entry)) news.insert(entry);
    }
    if (news.empty()) return;
    KeyRecords records = storage_.keys();
    records.pending.merge(news);
    for (const auto& [near, far] : new_cables()) records.neighbours[near] = far;
    save(std::move(records));
}

void Keyring::check_storage() {
    on_disk_ = storage_.safe_keys();
    std::erase_if(waiting_, [this](PortRef port) {
        const std::pair entry{plug_of(port).first, wanted(plug_of(port).first)};
        return entry.second == 0 || is_saved(*on_disk_, entry) || !is_saved(storage_.keys(), entry);
    });
}

void Keyring::apply(Guid port, PortInfo& info) const {
    const std::pair entry{port, wanted(port)};
    if (entry.second == 0 || is_saved(*on_disk_, entry)) {
        info.m_key = entry.second;
        info.m_key_protection = entry.second == 0 ? 0 : config_->m_key_protection;
        info.m_key_lease_seconds = config_->m_key_lease_seconds;
    } else if (const auto held = by_port_.find(port); held != by_port_.end() && info.m_key_protection > 0) {
        info.m_key = held->second;
    }
}

KeyRecords::Neighbours Keyring::new_cables() const {
    const KeyRecords::Neighbours& known = storage_.keys().neighbours;
    KeyRecords::Neighbours news;
    for (const NodeId node : fabric_.dirty.ids()) {
        for (const PortNum number : fabric_.topology[node].external_ports()) {
            const PortRef peer = fabric_.topology[node].ports[number].peer;
            if (!peer) continue;
            const std::pair cable{plug_of({node, number}), plug_of(peer)};
            if (const auto old = known.find(cable.first); old == known.end() || old->second != cable.second)
                news.insert(cable);
        }
    }
    return news;
}

void Keyring::record(const std::vector<PortRef>& ports) {
    if (is_idle()) return;
    const KeyRecords& before = storage_.keys();
    KeyRecords::Keys news;
    for (const PortRef port : ports) {
        const Guid guid = plug_of(port).first;
        const std::pair entry{guid, wanted(guid)};
        const bool on_record = entry.second == 0 ? keys_of(before.held, guid).empty() : before.held.contains(entry);
        const PortInfo& info = fabric_[port].info;
        const bool acknowledged = info.m_key == entry.second && (entry.second != 0 || info.m_key_protection == 0);
        if (acknowledged && (!on_record || !keys_of(before.pending, guid).empty())) news.insert(entry);
    }
    const KeyRecords::Neighbours cables = config_->m_key == 0 ? KeyRecords::Neighbours{} : new_cables();
    if (news.empty() && cables.empty()) return;

    KeyRecords records = before;
    for (const auto& [guid, key] : news) {
        erase_port(records.held, guid);
        erase_port(records.pending, guid);
        if (key != 0) records.held.emplace(guid, key);
    }
    for (const auto& [near, far] : cables) records.neighbours[near] = far;
    save(std::move(records));
}

}  // namespace weft::sm
