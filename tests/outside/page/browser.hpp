// Headless Chromium, driven through its DevTools pipe: JSON messages, each ended by a zero byte.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {

class Browser {
public:
    Browser() : chromium_(command(), folder_.path(), {{"HOME", folder_.path()}, {"TMPDIR", folder_.path()}}) {
        const std::string target = field(call("Target.createTarget", R"("url":"about:blank")"), "targetId");
        const std::string attached =
            call("Target.attachToTarget", fmt::format(R"("targetId":"{}","flatten":true)", target));
        session_ = fmt::format(R"("sessionId":"{}",)", field(attached, "sessionId"));
        call("Runtime.enable");
        call("Log.enable");
        call("Emulation.setFocusEmulationEnabled", R"("enabled":true)");
    }
    Browser(const Browser&) = delete;
    Browser& operator=(const Browser&) = delete;
    ~Browser() {
        send("Browser.close", "");
        chromium_.wait(10s);
    }

    void open(std::string_view address) { call("Page.navigate", "\"url\":" + quoted(address)); }

    // Each request then has this header, or with an empty name none.
    void add_header(std::string_view name, std::string_view value = "") {
        call("Network.enable");
        call("Network.setExtraHTTPHeaders",
             fmt::format(R"("headers":{{{}}})", name.empty() ? "" : quoted(name) + ":" + quoted(value)));
    }

    void type(std::string_view text) { call("Input.insertText", "\"text\":" + quoted(text)); }
    void press(std::string_view key) {
        for (const char* type : {"keyDown", "keyUp"})
            call("Input.dispatchKeyEvent", fmt::format(R"("type":"{}","key":"{}")", type, key));
    }

    // Each waits for it.
    testing::AssertionResult holds(std::string_view expression) {
        std::string answer;
        if (eventually([&] { return occurrences(answer = evaluate(expression), R"("value":true)") == 1; }))
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << answer << "\nThe page says: " << evaluate("document.body.innerText");
    }
    testing::AssertionResult shows(std::string_view selector, std::string_view text) {
        return holds(
            fmt::format("[...document.querySelectorAll({})].some("
                        "found => found.checkVisibility() && found.textContent.includes({}))",
                        quoted(selector), quoted(text)));
    }
    testing::AssertionResult click(std::string_view selector) {
        return holds(fmt::format("document.querySelector({}).click() === undefined", quoted(selector)));
    }

    // Uncaught exceptions, and whatever the content security policy has refused.
    [[nodiscard]] Words complaints() const {
        Words found = messages_with("Runtime.exceptionThrown");
        std::ranges::move(messages_with(R"("source":"security")"), std::back_inserter(found));
        return found;
    }

private:
    static Words command() {
        Words all{"sh", "-c", R"(exec chromium "$@" 3<&0 4>answers)", "sh"};
        for (const std::string_view flag :
             words("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                   "--disable-component-update --disable-sync --disable-extensions --user-data-dir=profile "
                   "--no-startup-window --window-size=1280,800 --remote-debugging-pipe"))
            all.emplace_back(flag);
        if (::geteuid() == 0) all.emplace_back("--no-sandbox");
        return all;
    }

    // For printable ASCII, this is a string in JSON and in JavaScript.
    static std::string quoted(std::string_view text) { return fmt::format("{:?}", text); }

    static std::string field(const std::string& message, std::string_view name) {
        const auto parts = words(message, "\"");
        return std::string(parts.at(std::ranges::find(parts, name) - parts.begin() + 2));
    }

    [[nodiscard]] Words messages_with(std::string_view part) const {
        const std::string all = contents_of(folder_.path() / "answers");
        const std::string_view whole(all.data(), all.rfind('\0') + 1);
        Words found;
        for (const std::string_view message : words(whole, std::string_view("\0", 1)))
            if (occurrences(message, part) > 0) found.emplace_back(message);
        return found;
    }

    void send(std::string_view method, std::string_view parameters) {
        chromium_.type(fmt::format(R"({{"id":{},{}"method":"{}","params":{{{}}}}}{})", ++calls_, session_, method,
                                   parameters, '\0'));
    }

    std::string call(std::string_view method, std::string_view parameters = "") {
        send(method, parameters);
        Words answers;
        const auto answered = [&] {
            return !(answers = messages_with(fmt::format(R"({{"id":{},"result")", calls_))).empty();
        };
        const auto refused = [&] {
            return !(answers = messages_with(fmt::format(R"({{"id":{},"error")", calls_))).empty();
        };
        if (!eventually([&] { return answered() || refused(); }, 60s))
            throw std::runtime_error(fmt::format("Chromium did not answer {}: {}", method, chromium_.output()));
        return answers[0];
    }

    std::string evaluate(std::string_view expression) {
        return call("Runtime.evaluate", R"("awaitPromise":true,"expression":)" + quoted(expression));
    }

    ScratchFolder folder_;
    Process chromium_;
    std::string session_;
    unsigned calls_ = 0;
};

}  // namespace weft::test
