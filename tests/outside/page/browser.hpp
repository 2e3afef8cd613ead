// Headless Chromium, driven through its DevTools pipe: JSON messages, each ended by a zero byte.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {

struct Screen {
    int width, height;
    bool is_touched;
};
inline constexpr Screen laptop{1366, 625, false}, phone{390, 760, true};

struct Pixel {
    int x, y;
};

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

    void resize(Screen screen) {
        call("Emulation.setDeviceMetricsOverride",
             fmt::format(R"("width":{},"height":{},"deviceScaleFactor":1,"mobile":{})", screen.width, screen.height,
                         screen.is_touched));
        call("Emulation.setTouchEmulationEnabled", fmt::format(R"("enabled":{})", screen.is_touched));
    }

    void run_in_each_page(std::string_view script) {
        call("Page.enable");
        call("Page.addScriptToEvaluateOnNewDocument", "\"source\":" + quoted(script));
    }

    // The value as text, which must hold no quotation mark. A promise is awaited.
    std::string value_of(std::string_view expression) {
        const std::string answer = evaluate(fmt::format("(async () => '=' + await ({}))()", expression));
        if (occurrences(answer, R"("value":"=)") != 1) throw std::runtime_error(answer);
        return field(answer, "value").substr(1);
    }
    // The expression gives an object with x and y.
    Pixel pixel(std::string_view expression) {
        Pixel at{};
        std::istringstream(value_of(fmt::format("(({{x, y}}) => [x | 0, y | 0].join(' '))({})", expression))) >> at.x >>
            at.y;
        return at;
    }

    // The type is mouseMoved, mousePressed or mouseReleased.
    void mouse(std::string_view type, Pixel at) {
        call("Input.dispatchMouseEvent", fmt::format(R"("type":"{}","x":{},"y":{},"button":"{}","clickCount":1)", type,
                                                     at.x, at.y, type == "mouseMoved" ? "none" : "left"));
    }

    // Each finger goes from the first of its pixels to the second.
    void swipe(const std::vector<std::pair<Pixel, Pixel>>& fingers) {
        constexpr int steps = 6;
        for (int step = 0; step <= steps; ++step) {
            Words points;
            for (const auto& [from, to] : fingers)
                points.push_back(fmt::format(R"({{"id":{},"x":{},"y":{}}})", points.size(),
                                             from.x + ((to.x - from.x) * step / steps),
                                             from.y + ((to.y - from.y) * step / steps)));
            call("Input.dispatchTouchEvent",
                 fmt::format(R"("type":"{}","touchPoints":[{}])", step == 0 ? "touchStart" : "touchMove",
                             fmt::join(points, ",")));
        }
        call("Input.dispatchTouchEvent", R"("type":"touchEnd","touchPoints":[])");
    }

    // Each request then has this header, or with an empty name none.
    void add_header(std::string_view name, std::string_view value = "") {
        call("Network.enable");
        call("Network.setExtraHTTPHeaders",
             fmt::format(R"("headers":{{{}}})", name.empty() ? "" : quoted(name) + ":" + quoted(value)));
    }

    void type(std::string_view text) { call("Input.insertText", "\"text\":" + quoted(text)); }
    void press(std::string_view key) {
        for (const char* type : {"keyDown", "keyUp"})
            call("Input.dispatchKeyEvent",
                 fmt::format(R"("type":"{}","key":"{}","windowsVirtualKeyCode":{})", type, key, key == "Tab" ? 9 : 0));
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

    // Uncaught exceptions, and whatever the content security policy has refused, since the last call.
    Words complaints() {
        read_messages();
        return std::exchange(complaints_, {});
    }

private:
    static Words command() {
        Words all{"sh", "-c", R"(exec chromium "$@" 3<&0 4>answers)", "sh"};
        for (const std::string_view flag :
             words("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
                   "--disable-component-update --disable-sync --disable-extensions --user-data-dir=profile "
                   "--no-startup-window --blink-settings=primaryHoverType=2,availableHoverTypes=2 "
                   "--remote-debugging-pipe"))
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

    void read_messages() {
        std::ifstream file(folder_.path() / "answers", std::ios::binary);
        file.seekg(read_);
        for (std::string message; std::getline(file, message, '\0') && !file.eof(); read_ = file.tellg()) {
            if (message.starts_with(fmt::format(R"({{"id":{},)", calls_)))
                answer_ = message;
            else if (occurrences(message, "Runtime.exceptionThrown") + occurrences(message, R"("source":"security")") >
                     0)
                complaints_.push_back(message);
        }
    }

    void send(std::string_view method, std::string_view parameters) {
        chromium_.type(fmt::format(R"({{"id":{},{}"method":"{}","params":{{{}}}}}{})", ++calls_, session_, method,
                                   parameters, '\0'));
    }

    std::string call(std::string_view method, std::string_view parameters = "") {
        answer_.clear();
        send(method, parameters);
        const auto is_answered = [this] {
            read_messages();
            return !answer_.empty();
        };
        if (!eventually(is_answered, 60s))
            throw std::runtime_error(fmt::format("Chromium did not answer {}: {}", method, chromium_.output()));
        return answer_;
    }

    std::string evaluate(std::string_view expression) {
        return call("Runtime.evaluate", R"("awaitPromise":true,"expression":)" + quoted(expression));
    }

    ScratchFolder folder_;
    Process chromium_;
    std::string session_, answer_;
    Words complaints_;
    std::streamoff read_ = 0;
    unsigned calls_ = 0;
};

}  // namespace weft::test
