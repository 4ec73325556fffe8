find_package(GTest REQUIRED)
include(GoogleTest)

get_property(layers GLOBAL PROPERTY TOKENMILL_LAYERS)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tokenmill_tests ${sources})
target_link_libraries(tokenmill_tests PRIVATE ${layers} GTest::gtest_main GTest::gmock)
gtest_discover_tests(tokenmill_tests DISCOVERY_MODE PRE_TEST)
