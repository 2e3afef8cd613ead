#include "intent/tenant_records.hpp"

#include "base/text.hpp"

namespace weft {
namespace {

constexpr store::Topic tenants_topic = store::Topic::tenants;

// "fffffffe 1 4 03 blue": the generation, IPoIB, the codes of the MTU and the rate, and the name. The generation is
// inverted, so that the later one wins a merge. A deleted tenant has nothing else, and so wins over any change of
// itself.
std::string value_of_tenant(const Tenant& tenant) {
    if (tenant.is_deleted()) return fmt::format("{:08x}", ~tenant.generation);
    return fmt::format("{:08x} {:d} {} {:02} {}", ~tenant.generation, tenant.has_ipoib,
                       static_cast<unsigned>(tenant.mtu), tenant.rate_code, tenant.name);
}

std::optional<Tenant> tenant_in(Pkey key, const std::string& value) {
    const std::vector<std::string_view> parts = words(value, " ");
    const auto number = [&](std::size_t at, int base = 10) { return parse_number(parts[at], base).value_or(0); };
    if (parts.empty() || !key.is_valid()) return std::nullopt;
    Tenant tenant{.pkey = key, .generation = ~static_cast<std::uint32_t>(number(0, 16))};
    if (parts.size() == 5 && is_tenant_name(parts[4])) {
        tenant.has_ipoib = number(1) == 1;
        tenant.mtu = static_cast<Mtu>(number(2));
        tenant.rate_code = static_cast<std::uint8_t>(number(3));
        tenant.name = parts[4];
    }
    const bool is_sound = is_valid(tenant.mtu) && is_rate_code(tenant.rate_code) && value_of_tenant(tenant) == value;
    return is_sound ? std::optional(std::move(tenant)) : std::nullopt;
}

// "10 1 blue": full membership, not at index 0, and the tenant's generation and name.
std::string value_of_member(const Tenant& tenant, TenantRole role) {
    return fmt::format("{:d}{:d} {} {}", role.is_full, role.at_index_zero, tenant.generation, tenant.name);
}

// False if the record is not one of this tenant's members.
bool add_member_record(Tenant& tenant, const std::string& key, const std::string& value) {
    const Guid port{parse_number(std::string_view(key).substr(key.find(' ') + 1)).value_or(0)};
    const TenantRole role{value.starts_with('1'), value.size() > 1 && value[1] == '1'};
    if (tenant.is_deleted() || !port || key != key_of_member(tenant.pkey, port)) return false;
    return value == value_of_member(tenant, role) && tenant.members.emplace(port, role).second;
}

// Not valid unless the record's key begins with a P_Key that a tenant can have.
Pkey pkey_of_record(std::string_view key) {
    const std::uint64_t number = parse_number(key.substr(0, key.find(' '))).value_or(0);
    return Pkey{number < default_pkey.limited().value() ? number : 0};
}

Diagnostic stray_warning(const std::vector<std::string>& keys) {
    constexpr std::size_t most_named = 8;
    return {"W8431",
            fmt::format("{} to no tenant, and {} nothing: {}{}.",
                        counted(keys.size(), "stored record belongs", "stored records belong"),
                        keys.size() == 1 ? "grants" : "grant",
                        fmt::join(std::span(keys).first(std::min(keys.size(), most_named)), ", "),
                        keys.size() > most_named ? ", ..." : ""),
            "While two managers were apart, one added these ports, and the other deleted that tenant or gave its key "
            "to another. Add them to the tenant that they belong in."};
}

}  // namespace

std::shared_ptr<const Tenants> TenantRecords::read() {
    if (std::exchange(run_, journal_.run()) != journal_.run()) number_ = 0;
    const std::array since{std::pair(tenants_topic, number_)};
    for (store::Update& update : journal_.updates_after(since)) {
        std::map<Pkey, std::vector<store::Edit>> edits;
        for (store::StampedEdit& each : update.edits)
            edits[pkey_of_record(each.edit.key)].push_back(std::move(each.edit));
        Tenants next = update.after == 0 ? Tenants{} : *tenants_;
        if (update.after == 0) strays_.clear();
        for (const auto& [key, its_edits] : edits) take_in(next, key, its_edits);
        if (!changes_between(*tenants_, next).empty()) tenants_ = std::make_shared<const Tenants>(std::move(next));
        number_ = update.last;
    }
    return tenants_;
}

void TenantRecords::take_in(Tenants& tenants, Pkey key, const std::vector<store::Edit>& edits) {
    const Records old_strays = std::exchange(strays_[key], {});
    Records records = old_strays;
    if (const Tenant* old = tenants.owner_of(key)) {
        records[to_string(key)] = value_of_tenant(*old);
        for (const auto& [port, role] : old->members) records[key_of_member(key, port)] = value_of_member(*old, role);
    }
    for (const store::Edit& edit : edits) {
        if (edit.value)
            records[edit.key] = *edit.value;
        else
            records.erase(edit.key);
    }

    const auto own = records.find(to_string(key));
    std::optional<Tenant> tenant = own != records.end() ? tenant_in(key, own->second) : std::nullopt;
    if (tenant) {
        records.erase(own);
        std::erase_if(records, [&](const auto& one) { return add_member_record(*tenant, one.first, one.second); });
        tenants.put(*std::move(tenant));
    } else {
        tenants.erase(key);
    }

    std::vector<std::string> news;
    for (const auto& [name, value] : records)
        if (!old_strays.contains(name)) news.push_back(abridged(name));
    if (!news.empty()) warnings_.push_back(stray_warning(news));
    strays_[key] = std::move(records);
    if (strays_[key].empty()) strays_.erase(key);
}

// Only an order erases the strays. If a standby did so as it met them, that could cross the master's next order for
// the same port, and a removal wins.
void TenantRecords::write(const std::shared_ptr<const Tenants>& tenants) {
    if (tenants == tenants_) return;
    std::vector<store::Edit> edits;
    for (const auto& [key, records] : std::exchange(strays_, {}))
        for (const auto& [name, value] : records) edits.push_back({name});
    for (const TenantChange change : changes_between(*tenants_, *tenants)) {
        const Pkey key = change.pkey();
        const Tenant* after = change.after;
        edits.push_back({to_string(key), after != nullptr ? std::optional(value_of_tenant(*after)) : std::nullopt});
        for (const MemberChange& member : member_changes(change))
            edits.push_back({key_of_member(key, member.port),
                             member.after ? std::optional(value_of_member(*after, *member.after)) : std::nullopt});
        // A tenant that was deleted and made again keeps none of the old one's records.
        if (after != nullptr && change.before != nullptr && after->generation != change.before->generation)
            for (const auto& [port, role] : after->members)
                edits.push_back({key_of_member(key, port), value_of_member(*after, role)});
    }
    journal_.apply(tenants_topic, std::move(edits));
    tenants_ = tenants;
    number_ = journal_.last(tenants_topic);
}

}  // namespace weft
