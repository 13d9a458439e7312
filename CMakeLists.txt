cmake_minimum_required(VERSION 3.25)
project(opscope VERSION 0.1.0 LANGUAGES C CXX)

option(OPSCOPE_TESTS "Build the tests" ON)
option(OPSCOPE_BENCH "Build the benchmarks' reference programs" OFF)
option(OPSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

add_subdirectory(src)
if(OPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(OPSCOPE_BENCH)
  add_subdirectory(bench)
endif()
