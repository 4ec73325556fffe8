add_executable(decompress decompress.cc)
target_link_libraries(decompress PRIVATE tokenmill_formats)

add_executable(parse_json parse_json.cc)
target_link_libraries(parse_json PRIVATE deps::simdjson)
