// Managers that are peers have one policy in force: that of the files on which a master was last reloaded. It is kept
// in the journal, and a manager whose own files differ from it inherits it in their place.
#pragma once

#include <memory>
#include <optional>

#include "config/portable_policy.hpp"
#include "store/journal/journal.hpp"

namespace weft {

struct Inheritance {
    bool is_confirmed = false;             // the journal has a policy in force
    std::shared_ptr<const Config> config;  // null while the manager's own files mean the same
    std::vector<std::string> differences;  // from the files on disk, by the keys of opensm.conf
    std::optional<Diagnostic> fault;       // why the policy in force cannot be used here
};

class SharedPolicy {
public:
    // `port` is this manager's own.
    SharedPolicy(store::Journal& journal, Guid port, const Config& files);

    // A manager that leads, and finds no policy in force, puts its own files there.
    void set_leading(bool leads) { leads_ = leads; }
    // Its files are to be in force as soon as it leads.
    void ask_for_own_files() { wish_ = Wish::reloaded; }
    // Another manager leads, or has just handed over. Its policy stays until this one is reloaded as master.
    void drop_wish(bool stands_by);
    // The files as they are on disk, which have not been reloaded.
    void compare_with(std::shared_ptr<const Config> files) { on_disk_ = std::move(files); }
    // For a manager with no peers, whose own files are in force. If it gets peers again, they stay so.
    static void note_run_alone(store::Journal& journal, Guid port);

    // Call it after any change to the files or the journal. It writes what the calls above have made due.
    const Inheritance& settle(const std::shared_ptr<const Config>& files, bool files_are_in_doubt);

    // The keys in which two values of the journal's `policy` record differ.
    static std::vector<std::string> differences_between(const std::string& one, const std::string& other);

private:
    enum class Wish : std::uint8_t { none, edited_while_stopped, reloaded };
    struct Version {
        std::string id;
        PortablePolicy policy;
    };

    [[nodiscard]] std::optional<Version> in_force(const PortablePolicy& own) const;
    void enforce(const Config& files, const std::optional<Version>& before);
    [[nodiscard]] std::uint64_t last_change() const;

    store::Journal& journal_;
    std::string own_key_;
    bool leads_ = false;
    Wish wish_ = Wish::none;
    std::string id_at_start_;

    std::shared_ptr<const Config> settled_files_, on_disk_, settled_on_disk_;
    std::uint64_t settled_number_ = 0;
    Inheritance inheritance_;
};

}  // namespace weft
