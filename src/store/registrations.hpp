// What hosts have registered with the SA, in the form in which it outlives the process.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "wire/registration_records.hpp"

namespace weft::store {

// Each kind is stored as its layout, whose first `key_bytes` tell it from the others of its kind. The layouts and the
// order of the kinds are therefore part of weft.db's format.

struct Alias {
    Guid port;
    std::uint16_t index = 0;
    Guid alias;

    bool operator==(const Alias&) const = default;

    static constexpr std::size_t key_bytes = 10;
    using Layout = wire::Fields<wire::Field<&Alias::port, 0, 64>,    //
                                wire::Field<&Alias::index, 64, 16>,  //
                                wire::Field<&Alias::alias, 80, 64>>;
};

struct Group {
    wire::McMemberRecord record;  // with no port and no JoinState

    bool operator==(const Group&) const = default;

    static constexpr std::size_t key_bytes = 16;
    using Layout = wire::Fields<wire::Field<&Group::record, 0, 400>>;
};

struct Membership {
    Gid mgid;
    Guid member;   // a port's own GUID, or an alias
    Guid sponsor;  // the port whose quota it counts against; none if that is the member
    std::uint8_t join_state = 0;

    bool operator==(const Membership&) const = default;

    static constexpr std::size_t key_bytes = 24;
    using Layout = wire::Fields<wire::Field<&Membership::mgid, 0, 128>,      //
                                wire::Field<&Membership::member, 128, 64>,   //
                                wire::Field<&Membership::sponsor, 192, 64>,  //
                                wire::Field<&Membership::join_state, 256, 8>>;
};

struct Service {
    wire::ServiceRecord record;
    Guid owner;  // the GUID of the port that registered it; none if that is the port in the record

    bool operator==(const Service&) const = default;

    static constexpr std::size_t key_bytes = 26;
    using Layout = wire::Fields<wire::Field<&Service::record, 0, 1408>,  //
                                wire::Field<&Service::owner, 1408, 64>>;
};

struct Subscription {
    Guid port;
    wire::InformInfo info;
    // How its Reports are addressed.
    std::uint16_t pkey_index = 0;
    Sl sl;
    bool trusted = false;
    Gid global;  // set if reports need a global route header

    bool operator==(const Subscription&) const = default;

    static constexpr std::size_t key_bytes = 44;
    using Layout = wire::Fields<wire::Field<&Subscription::port, 0, 64>,          //
                                wire::Field<&Subscription::info, 64, 288>,        //
                                wire::Field<&Subscription::pkey_index, 352, 16>,  //
                                wire::Field<&Subscription::sl, 368, 4>,           //
                                wire::Field<&Subscription::trusted, 375, 1>,      //
                                wire::Field<&Subscription::global, 376, 128>>;
};

// A kind refers only to kinds before it, so they can be restored in this order.
using Registration = std::variant<Alias, Group, Membership, Service, Subscription>;
using Registrations = std::vector<Registration>;

// The record is a byte for the kind, then the kind's layout. The key is the start of the record.
struct StoredRegistration {
    std::string key, record;
};
StoredRegistration encode_registration(const Registration& registration);
// None if it is of no kind, or has the wrong length.
std::optional<Registration> decode_registration(const std::string& record);

// Where the SA's registrations go. It is called on the SA's thread, which must never wait for a disk.
class RegistrationStore {
public:
    RegistrationStore() = default;
    RegistrationStore(const RegistrationStore&) = delete;
    RegistrationStore& operator=(const RegistrationStore&) = delete;
    virtual ~RegistrationStore() = default;

    // What the last run left. Only the first call gets it, unless the store is shared.
    virtual Registrations take_registrations() = 0;
    // Whether other masters write it too, so that the SA must start from it again each time this manager leads.
    [[nodiscard]] virtual bool is_shared() const { return false; }
    // Replaces any with the same key.
    virtual void keep(const Registration& registration) = 0;
    virtual void drop(const Registration& registration) = 0;
    // Either of those for one that is encoded already. An empty record drops it.
    virtual void copy(const std::string& /*key*/, const std::string& /*record*/) {}
};

}  // namespace weft::store
