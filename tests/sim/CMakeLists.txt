# The linker takes from kvitlib only what these files do not define, so they stand in for the loop,
# HTTP, the store's worker, PostgreSQL, the log and file_read. The wrapped calls are in system.c.
file(GLOB SIMULATION CONFIGURE_DEPENDS *.c)
add_executable(kvit-sim EXCLUDE_FROM_ALL ${SIMULATION})
set_target_properties(kvit-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(system.c PROPERTIES COMPILE_OPTIONS -fno-lto)
target_link_libraries(kvit-sim kvitlib)
foreach(call open flock realpath fstatvfs fdatasync posix_fadvise eventfd eventfd_read poll
             clock_gettime RAND_bytes)
  target_link_options(kvit-sim PRIVATE -Wl,--wrap=${call})
endforeach()
