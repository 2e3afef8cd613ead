#include "api/redaction.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const weft::Config config{.m_key = 0x1badc0dedeadbeef};
    static const weft::api::Redactor knowing(&config), unknowing(nullptr);
    const std::string given(reinterpret_cast<const char*>(data), size), text = given + "1BADC0DEDEADBEEF" + given;
    for (const std::string& kept :
         {knowing.answer(text), knowing.messages(text), knowing.policy_file(text), unknowing.messages(text)})
        if (kept.find("1BADC0DEDEADBEEF") != std::string::npos) std::abort();
    return 0;
}
