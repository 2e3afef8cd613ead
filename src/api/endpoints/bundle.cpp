// GET /v1/bundle: the files of an archive for support. They are gathered here and not by the client, since only the
// manager knows which secrets to take out. A file that cannot be had gives the reason, and the rest go on.
#include <filesystem>
#include <fstream>

#include "api/endpoints/json.hpp"
#include "api/redaction.hpp"
#include "api/router.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr std::uintmax_t log_tail_bytes = std::uintmax_t{2} << 20;

struct BundledFile {
    std::string name;
    std::function<std::string()> read;  // throws Refused
};

std::string whole_answer(const SharedState& state, Request request) {
    const Endpoint& endpoint = route(endpoints(), request);
    Response response = endpoint.answer({state, request});
    if (response.stream)
        while (const auto piece = response.stream()) response.body += *piece;
    return std::move(response.body);
}

std::string end_of_log(const std::string& path) {
    std::error_code error;  // also for a terminal or a pipe, which must not be opened
    const std::uintmax_t size =
        path == "stdout" || path == "stderr" || path == "-" ? 0 : std::filesystem::file_size(path, error);
    std::ifstream file;
    if (!error && size > 0) file.open(path, std::ios::binary);
    if (!file.is_open())
        throw Refused{404,
                      {"E8344", fmt::format("the log goes to {}, from where it cannot be read back.", path),
                       "Add it by hand, once you have looked through it for keys."}};
    std::string text(std::min(size, log_tail_bytes), '\0');
    file.seekg(static_cast<std::streamoff>(size - text.size()));
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    // The first line may have lost the part that marks it as secret.
    return size > log_tail_bytes ? text.erase(0, text.find('\n')) : text;
}

class Bundle {
public:
    explicit Bundle(const Call& call) : state_(call.state), caller_(call.request.caller) {
        try {
            config_ = call.status().config;
        } catch (const Refused& refused) {
            no_status_ = refused;
        }
        redactor_.emplace(config_.get());

        files_.push_back({"version.txt", [] { return fmt::format("Weft {}\n", version()); }});
        files_.push_back({"events.json", [this] { return events(); }});
        add_answer("status.json", "/v1/status");
        add_answer("findings.json", "/v1/findings");
        add_answer("hosts.json", "/v1/hosts");
        add_answer("virtual-ports.json", "/v1/virtual-ports");
        add_answer("cabling.json", "/v1/cabling");
        add_answer("topology.net", "/v1/export", {{"format", "ibnetdiscover"}});
        add_answer("links.json", "/v1/links");
        add_answer("routes.json", "/v1/routing");
        add_answer("partitions.json", "/v1/partitions");
        add_answer("groups.json", "/v1/groups");
        add_answer("counters.json", "/v1/counters");
        add_answer("settings.conf", "/v1/config");
        add_policy_files();
        files_.push_back({"weft.log", [this] { return redactor_->messages(end_of_log(trusted_config().log_file)); }});
    }
    Bundle(const Bundle&) = delete;
    Bundle& operator=(const Bundle&) = delete;
    ~Bundle() = default;

    [[nodiscard]] std::size_t size() const { return files_.size(); }

    [[nodiscard]] Json file_json(std::size_t index) const {
        Json file{{"name", files_[index].name}, {"text", nullptr}, {"missing", nullptr}};
        try {
            file["text"] = files_[index].read();
        } catch (const Refused& refused) {
            file["missing"] = redactor_->answer(to_string(refused.error));
        }
        return file;
    }

private:
    // An operator's reason for an order may quote a key that is no longer in force.
    void redact_texts(Json& value) const {
        if (value.is_structured())
            for (Json& part : value) redact_texts(part);
        if (!value.is_string()) return;
        const std::string text = redactor_->messages(value.get<std::string>());
        value = text.substr(0, text.find_last_not_of('\n') + 1);
    }

    void add_answer(const char* name, const char* path,
                    const std::multimap<std::string, std::string>& parameters = {}) {
        files_.push_back({name, [this, request = Request{.path = path, .parameters = parameters, .caller = caller_}] {
                              if (no_status_) throw Refused(*no_status_);  // each would wait as long again
                              std::string text = whole_answer(state_, request);
                              if (request.path == "/v1/status" || request.path == "/v1/findings") {
                                  Json answer = Json::parse(text);
                                  redact_texts(answer);
                                  text = answer.dump();
                              }
                              return as_utf8(redactor_->answer(std::move(text)));
                          }});
    }

    void add_policy_files() {
        if (!config_ || caller_.empty()) {
            files_.push_back({"policy", [this] { return trusted_config().files.partitions; }});
            return;
        }
        for (const auto& [path, text] : config_->files.texts) {
            // Those two hold the manager's keys and the hosts' service keys.
            if (path == config_->files.options || path == config_->files.registrations) continue;
            std::string name = "policy/" + printable(std::filesystem::path(path).filename().string());
            while (std::ranges::count(files_, name, &BundledFile::name) > 0) name += '_';
            files_.push_back({name, [this, contents = text] { return redactor_->policy_file(*contents); }});
        }
    }

    [[nodiscard]] std::string events() const {
        Json all = Json::parse(
            whole_answer(state_, {.path = "/v1/events", .parameters = {{"limit", fmt::to_string(SIZE_MAX)}}}));
        for (Json& event : all["events"]) {
            std::string text = redactor_->messages(event["text"].get<std::string>());
            if (!text.empty()) text.pop_back();
            event["text"] = text;
            for (Json& node : event["nodes"]) node["node"] = redactor_->answer(node["node"].get<std::string>());
        }
        return all.dump(1) + '\n';
    }

    // For what other endpoints do not show, and so not everyone who may read is meant to see.
    [[nodiscard]] const Config& trusted_config() const {
        if (no_status_) throw Refused(*no_status_);
        if (caller_.empty())
            throw Refused{401,
                          {"E8345", "the policy files and the log are not given without the token.",
                           "Use the Unix socket, or --token_file."}};
        return *config_;
    }

    // A fabric file holds descriptions byte for byte, and JSON cannot.
    static std::string as_utf8(std::string text) {
        if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
        return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
    }

    const SharedState& state_;
    std::string caller_;
    std::shared_ptr<const Config> config_;
    std::optional<Refused> no_status_;
    std::optional<Redactor> redactor_;
    std::vector<BundledFile> files_;
};

}  // namespace

Response get_bundle(const Call& call) {
    const auto bundle = std::make_shared<const Bundle>(call);
    return answer_with(Json::object(),
                       {{"files", bundle->size(), [bundle](std::size_t at) { return bundle->file_json(at); }}});
}

}  // namespace weft::api
