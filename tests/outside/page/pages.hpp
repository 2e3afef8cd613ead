// The page in a browser, served by a real manager on a simulated fabric.
#pragma once

#include <gmock/gmock.h>

#include "browser.hpp"
#include "support/outside.hpp"

namespace weft::test {

// The word that follows the text.
inline std::string word_after(const std::string& output, std::string_view text) {
    return std::string(words(std::string_view(output).substr(output.find(text) + text.size()), " \n/").at(0));
}

inline std::string page_of(Process& server) {
    if (!server.wait_for("http://")) throw std::runtime_error("no page is served: " + server.output());
    return "http://" + word_after(server.output(), "http://") + "/";
}

// Whether a pixel of the canvas has that colour of the style sheet.
inline std::string is_painted(std::string_view canvas, std::string_view colour) {
    return fmt::format(R"((canvas => {{
        const pen = new OffscreenCanvas(1, 1).getContext('2d');
        pen.fillStyle = getComputedStyle(canvas).getPropertyValue('--{}');
        pen.fillRect(0, 0, 1, 1);
        const pixels = context => new Uint32Array(context.getImageData(0, 0, context.canvas.width, context.canvas.height).data.buffer);
        return pixels(canvas.getContext('2d')).includes(pixels(pen)[0]);
    }})(document.getElementById('{}')))",
                       colour, canvas);
}

// Runs before the page's own scripts. `network[path]` may stand in for the requests to that path of the API.
inline constexpr std::string_view page_probes = R"(
    window.$ = selector => document.querySelector(selector);
    window.$$ = selector => [...document.querySelectorAll(selector)];
    window.middleOf = found => (({x, y, width, height}) => ({x: x + width / 2, y: y + height / 2}))(found.getBoundingClientRect());
    window.network = {};
    const real = window.fetch;
    window.api = address => real('v1/' + address).then(answer => answer.json());
    window.fetch = (address, options) => {
        const path = address.slice('v1/'.length).split('?')[0];
        return (network[path] ?? (send => send()))(() => real(address, options), options?.signal);
    };
    window.rewrite = (path, change) => (network[path] = async send => Response.json(change(await (await send()).json())));

    // What one more painting puts on the map: the switches, the names and the cables, in the window's pixels.
    window.painting = async () => {
        const {Pen} = await import('./pen.js');
        const {square, write, curve} = Pen.prototype;
        const {x: left, y: top} = $('#fabric').getBoundingClientRect();
        const [switches, names, cables] = [new Map(), new Map(), []];
        const note = (method, take) => function (...given) {
            if (this.context.canvas.id === 'fabric') take(this, ...given);
            return method.apply(this, given);
        };
        Object.assign(Pen.prototype, {
            square: note(square, (_, {x, y}, side) => switches.set([x, y].join(), {x: left + x, y: top + y, width: side, height: side})),
            curve: note(curve, (_, [, {x, y}]) => cables.push({x: left + x, y: top + y})),
            write: note(write, (pen, text, {x, y}, {align = 'center', angle = 0} = {}) => {
                const length = pen.widthOf(text), ahead = {left: 0.5, center: 0, right: -0.5}[align] * length;
                const [width, height] = angle ? [10, length] : [length, 10];
                names.set([x, y].join(), {text, x: left + x + ahead * Math.cos(angle), y: top + y + ahead * Math.sin(angle), width, height});
            }),
        });
        dispatchEvent(new Event('hashchange'));
        await new Promise(requestAnimationFrame);
        Object.assign(Pen.prototype, {square, write, curve});
        return {switches: [...switches.values()], names: [...names.values()], cables};
    };
)";

class Page : public testing::Test {
protected:
    void SetUp() override { browser().resize(laptop); }
    void TearDown() override {
        browser().open("about:blank");
        EXPECT_THAT(browser().complaints(), testing::IsEmpty());
    }

    // One for all tests, since it is slow to start.
    static Browser& browser() {
        static const auto only = [] {
            auto made = std::make_unique<Browser>();
            made->run_in_each_page(page_probes);
            return made;
        }();
        return *only;
    }

    static void enter(std::string_view text) {
        browser().type(text);
        browser().press("Enter");
    }
    static void search(std::string_view text) {
        browser().press("/");
        enter(text);
    }
    static void focus(std::string_view selector) { browser().value_of(fmt::format("$('{}').focus()", selector)); }
    static void go(std::string_view place) { browser().value_of(fmt::format("location.hash = '{}'", place)); }
};

class LivePage : public Page {
protected:
    void start(Topology topology = generated("fattree2 3 2 2"), Words options = {}) {
        fabric = std::make_unique<OutsideFabric>(std::move(topology));
        options.insert(options.end(), {"--listen", "127.0.0.1:0", "-p", "1"});
        weftd = fabric->start_weftd("", options);
        if (!weftd->wait_for("SUBNET UP")) throw std::runtime_error(weftd->output());
        browser().open(page_of(*weftd));
        const auto shown = browser().shows("#health", "Switches");
        if (!shown) throw std::runtime_error(shown.message());
    }

    // As in console("Unlink", "leaf0000", "[3]").
    void console(std::string_view command, std::string_view node, std::string_view rest = "") const {
        fabric->console(fmt::format("{} {}{}", command, fabric->quoted(node), rest));
    }

    Finished weft(Words command) {
        command.insert(command.begin(), program("weft"));
        Process process(command, fabric->folder().path() / "command",
                        {{"WEFT_SOCKET", weftd->folder() / "weft.sock"}, {"WEFT_URL", ""}});
        return {process.wait().value_or(-1), process.output()};
    }

    std::unique_ptr<OutsideFabric> fabric;
    std::unique_ptr<Process> weftd;
};

// A host with both ports of one adapter cabled, and two with an adapter for each rail.
inline Topology with_rails() {
    return parsed(R"(
Hca 1 "admin HCA-1"
[1] "north"[1]

Hca 2 "twin mlx4_0"
[1] "north"[2]
[2] "south"[2]

Hca 1 "gpu1 mlx5_0"
[1] "north"[3]

Hca 1 "gpu1 mlx5_1"
[1] "south"[3]

Hca 1 "gpu2 mlx5_0"
[1] "north"[4]

Hca 1 "gpu2 mlx5_1"
[1] "south"[4]

Switch 8 "north"
[1] "admin HCA-1"[1]
[2] "twin mlx4_0"[1]
[3] "gpu1 mlx5_0"[1]
[4] "gpu2 mlx5_0"[1]
[8] "south"[8]

Switch 8 "south"
[2] "twin mlx4_0"[2]
[3] "gpu1 mlx5_1"[1]
[4] "gpu2 mlx5_1"[1]
[8] "north"[8]
)");
}

}  // namespace weft::test
