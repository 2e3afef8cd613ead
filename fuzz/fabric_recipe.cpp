#include "fabric/generate.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    (void)weft::generate_fabric({data, size});
    return 0;
}
