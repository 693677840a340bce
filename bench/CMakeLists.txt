# The measuring tools go beside kvit itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(kvit-net net.c)
target_link_libraries(kvit-net kvitlib)

add_executable(kvit-load load.c load_http.c load_receipts.c load_run.c)
target_link_libraries(kvit-load kvitlib)
