find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

get_property(libraries GLOBAL PROPERTY OPSCOPE_LIBRARIES)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tests_support STATIC ${support_sources})
target_include_directories(tests_support PUBLIC .)
target_compile_definitions(tests_support PRIVATE OPSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(tests_support PUBLIC ${libraries} GTest::gmock GTest::gtest_main rapidcheck)

if(OPSCOPE_CHECKER STREQUAL "fuzzer")
  add_executable(fuzz-readers fuzz/read_anything.cpp)
  target_link_options(fuzz-readers PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz-readers PRIVATE opscope_load)
endif()

if(OPSCOPE_CHECKER STREQUAL "thread")
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/base/parallel.cpp TARGET_DIRECTORY opscope_base
                              PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(opscope_base PRIVATE threads/plain_parallel.cpp)
endif()

# Each folder of *_test.cpp files is one program: tests/readers/chrome is tests_readers_chrome.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  string(REPLACE "/" "_" target "tests_${folder}")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE tests_support)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endforeach()
