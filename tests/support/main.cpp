#include <gmock/gmock.h>

#include <cstdlib>

#include "support/paths.hpp"

std::filesystem::path weft::test::source_folder() { return WEFT_SOURCE_DIR; }

std::filesystem::path weft::test::program(std::string_view name) {
    if (const char* folder = std::getenv("WEFT_PROGRAMS")) return std::filesystem::path(folder) / name;
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

int main(int argc, char** argv) {
    // Property tests repeat unless the caller asks for another seed.
    setenv("RC_PARAMS", "seed=1", 0);
    testing::InitGoogleMock(&argc, argv);
    return RUN_ALL_TESTS();
}
