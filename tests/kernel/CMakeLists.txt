# Only the bridge is built here. scripts/test-kernel makes the guest, and runs the checks in it.
file(GLOB sources CONFIGURE_DEPENDS bridge/*.cpp)
add_executable(kernel_bridge ${sources})
target_include_directories(kernel_bridge PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernel_bridge PRIVATE weft::sim)
