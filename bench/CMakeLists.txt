add_executable(simdjson-dom simdjson_dom.cpp)
target_link_libraries(simdjson-dom PRIVATE simdjson::simdjson)

# Its own base/parallel.h comes before the library's.
add_executable(opscope-critical-path critical_path.cpp ../src/main.cpp ../src/large_blocks.cpp)
target_link_libraries(opscope-critical-path PRIVATE opscope_base opscope_cli opscope_cli_common)
