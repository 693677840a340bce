# The measuring tools go beside kvit itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(kvit-load load/main.c load/http.c load/receipts.c load/run.c)
add_executable(kvit-sink sink.c)
add_executable(kvit-textbook textbook/main.c textbook/database.c textbook/queues.c textbook/job.c)
foreach(tool kvit-load kvit-sink kvit-textbook)
  target_link_libraries(${tool} kvitlib)
endforeach()
