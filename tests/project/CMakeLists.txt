# The project's own rules. Each check also runs on a tree that breaks its rule, to show that it can fail.
foreach(check layers codes names)
    set(script ${PROJECT_SOURCE_DIR}/scripts/check-${check})
    add_test(NAME ${check} COMMAND ${script})
    add_test(NAME ${check}_can_fail COMMAND ${script} ${CMAKE_CURRENT_BINARY_DIR}/broken)
    set_tests_properties(${check}_can_fail PROPERTIES PASS_REGULAR_EXPRESSION "base/wrong.hpp:")
endforeach()
add_test(NAME codes_can_be_missed COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-codes ${CMAKE_CURRENT_BINARY_DIR}/broken)
set_tests_properties(codes_can_be_missed PROPERTIES PASS_REGULAR_EXPRESSION "code of its own.*a row in.*No message has")

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/CMakeLists.txt "set(WEFT_ROOMS base verify)\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/base/wrong.hpp "#include \"verify/right.hpp\"\n\"W0001\"\nclass Twin {\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/verify/right.hpp "\"W0001\"\nclass Twin {\n")
