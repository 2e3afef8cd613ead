#pragma once

#include <filesystem>
#include <string_view>

namespace weft::test {

// The top of the checkout.
std::filesystem::path source_folder();

// A program of the same build as this test, or in the folder that WEFT_PROGRAMS names.
std::filesystem::path program(std::string_view name);

}  // namespace weft::test
