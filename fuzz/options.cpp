// The input is the options file and each of the line-by-line files, and its first line is the command line too.
#include <cstdlib>

#include "support/config_files.hpp"

using namespace weft;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text(reinterpret_cast<const char*>(data), size);
    if (text.find('\0') != std::string::npos) return -1;  // refused when the file is read
    test::messages(text.substr(0, text.find('\n')));
    test::messages("-a f -m f -w f -O f --prefix_routes_file f",
                   {{"f", text}, {test::options_path, "node_name_map_name f"}});

    // What is written back must load again.
    const auto loaded = test::try_load("-c out", {{test::options_path, text}});
    if (loaded && !test::try_load("-c out", {{test::options_path, options_file_text(loaded->config)}})) std::abort();
    return 0;
}
