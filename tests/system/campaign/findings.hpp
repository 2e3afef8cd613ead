// Holds the master's findings against what the simulator knows to be broken.
#pragma once

#include "api/responder.hpp"
#include "health/wording.hpp"
#include "support/health.hpp"
#include "system/campaign/scene.hpp"

namespace weft::test {

class FindingsCheck {
public:
    explicit FindingsCheck(Scene& scene) : scene_(scene) {}

    // For when all else has come right. Faults may have struck before any master had seen the cable, so the cables that
    // are cut need not all be missed. But one that is cut now must be, by this master and by whoever follows it.
    std::string wrong_at_rest() {
        std::string wrong = wrong_now();
        const auto known = std::ranges::find_if(scene_.cables, [this](PortRef cable) { return can_be_spared(cable); });
        if (!wrong.empty() || known == scene_.cables.end()) return wrong;
        scene_.tell("cut {}, which every output must miss", scene_.name(*known));
        scene_.fabric.cut(*known);
        must_miss_ = down_;
        must_miss_.insert(*known);
        scene_.cluster.loop.run_for(15s);
        if (wrong = wrong_now(); !wrong.empty()) return wrong;

        Station& master = *scene_.master();
        scene_.cluster.restart(master);
        const auto is_up = [this] { return scene_.master() != nullptr && scene_.master()->status().subnet_is_up; };
        if (!scene_.cluster.loop.run_until(is_up, 2min) || !scene_.cluster.settle()) return "no master after a restart";
        // Managers that are not peers share no memory.
        if (scene_.master() != &master && master.url.empty()) must_miss_.clear();
        return wrong_now();
    }

private:
    [[nodiscard]] bool can_be_spared(PortRef cable) const {
        return scene_.is_trunk(cable) && !scene_.fabric[cable].cut &&
               scene_.piece_of(cable.node, {cable}).size() == scene_.nodes.size();
    }

    std::string wrong_now() {
        if (scene_.master() == nullptr) return "no master has findings";
        const auto report = health_report(scene_.cluster, *scene_.master());
        if (!report->survey) return "the master has not surveyed the fabric";
        const health::Survey& survey = *report->survey;
        std::set<GuidPort> named;
        for (const health::Finding& finding : report->findings->all) {
            named.insert(finding.lost_cables.begin(), finding.lost_cables.end());
            for (const health::Kind* impossible :
                 {&health::kinds::cut_off, &health::kinds::switch_lost, &health::kinds::rails_down,
                  &health::kinds::faulty_device, &health::kinds::inactive, &health::kinds::failing,
                  &health::kinds::degraded})
                if (finding.code == impossible->code.text()) return "a false finding: " + finding.text;
        }
        down_.clear();
        for (const PortRef cable : scene_.cables) {
            const GuidPort near = health::place_of(scene_.topology, cable);
            const PortRef seen = health::port_at(survey.known->topology, near);
            const bool is_missed =
                named.contains(near) || named.contains(health::place_of(scene_.topology, scene_.fabric[cable].cable));
            if (is_missed) down_.insert(cable);
            if (!seen || survey.cable_at(seen).has_link == scene_.fabric[cable].cut)
                return "the wrong state for " + scene_.name(cable);
            if (is_missed ? !scene_.fabric[cable].cut : must_miss_.contains(cable))
                return fmt::format("{} is {}missed", scene_.name(cable), is_missed ? "" : "not ");
        }
        return down_.size() == named.size() ? wrong_outputs(*report) : "a cable is missed that never was";
    }

    std::string wrong_outputs(const health::Report& report) {
        Station& master = *scene_.master();
        api::Sources sources = master.daemon->api_sources(master.events);
        sources.run_until = [this](const auto& done, Duration limit) {
            return scene_.cluster.loop.run_until(done, limit);
        };
        api::Responder responder(sources);
        for (const char* path : {"/v1/status", "/v1/findings", "/metrics"}) {
            const api::Response response = responder.answer({"GET", path});
            std::string text = response.body;
            if (response.stream)
                while (const auto piece = response.stream()) text += *piece;
            for (const health::Finding& finding : report.findings->all)
                if (finding.is_loss() && text.find('"' + finding.id + '"') == std::string::npos)
                    return fmt::format("{} lacks {}", path, finding.id);
            if (report.verdict() != health::Verdict::well && text.find("all well") != std::string::npos)
                return fmt::format("{} says that all is well", path);
        }
        return "";
    }

    Scene& scene_;
    std::set<PortRef> down_, must_miss_;
};

}  // namespace weft::test
