add_executable(simdjson-dom simdjson_dom.cpp)
target_link_libraries(simdjson-dom PRIVATE simdjson::simdjson)
