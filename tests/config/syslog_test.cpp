#include <gmock/gmock.h>
#include <syslog.h>

#include <cstdarg>

#include "apps/weftd/log/log_output.hpp"
#include "support/config_files.hpp"

// In place of the C library's, so that nothing reaches the machine's own log.
extern "C" void syslog(int priority, const char* format, ...) {
    std::va_list arguments;
    va_start(arguments, format);
    std::fprintf(stderr, "<%d>", priority);
    std::vfprintf(stderr, format, arguments);
    std::fputc('\n', stderr);
    va_end(arguments);
}

namespace weft::test {
namespace {

std::string sent_to_syslog(const std::string& flags) {
    const auto config = configured(flags);
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    {
        // Its threads have written all by the time that it is destroyed.
        LogOutput output(config);
        const Log log([&output](Severity severity, std::string_view line) { output.write(severity, line); });
        log.info("SUBNET UP: all is well.");
        log.info("Progress.");
        log.report({"W9998", "100%s odd.", "Look."});
        log.report({"E9999", "Broken."});
    }
    testing::internal::GetCapturedStdout();
    return testing::internal::GetCapturedStderr();
}

TEST(Syslog, GetsOneLineForEachWarningAndErrorAndForSubnetUp) {
    EXPECT_EQ(sent_to_syslog("--log_prefix rail1"),
              "<5>rail1: SUBNET UP: all is well.\n<4>rail1: W9998 100%s odd. Look.\n<3>rail1: E9999 Broken.\n");
    EXPECT_EQ(sent_to_syslog("-D 0"), "<5>SUBNET UP: all is well.\n");
    EXPECT_EQ(sent_to_syslog("-f stdout"), "") << "whoever reads that, such as the journal, has it already";
}

}  // namespace
}  // namespace weft::test
