cmake_minimum_required(VERSION 3.22)
project(kvit VERSION 0.1.0 LANGUAGES C)

option(KVIT_CHECKED "Build with sanitizers, and build the unit tests" OFF)
option(KVIT_RACED "Build with ThreadSanitizer, and build the unit tests" OFF)
option(KVIT_FUZZED "Build with sanitizers and coverage, and build the fuzzers; needs clang" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE KVIT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
                    -Wno-overlength-strings -Werror -fstack-protector-strong)
if(KVIT_FUZZED)
  add_compile_options(-fsanitize=fuzzer-no-link -O1)
endif()
if(KVIT_CHECKED OR KVIT_FUZZED)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(KVIT_RACED)
  add_compile_options(-fsanitize=thread -O1)
  add_link_options(-fsanitize=thread)
else()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
  add_compile_options(-fno-plt)
  add_link_options(LINKER:-z,now)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libevent libevent_openssl openssl json-c libconfuse sqlite3 libpq librabbitmq
                  rdkafka libidn2 libqrencode)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "/cli/main\\.c$")
if(KVIT_FUZZED) # no fuzzer reaches these, and they are half of the build
  list(FILTER SOURCES EXCLUDE REGEX "/src/(admin|api|brokers|console|delivery|gateway|intake|store)/")
endif()
add_library(kvitlib STATIC ${SOURCES})
target_include_directories(kvitlib PUBLIC src)
target_link_libraries(kvitlib PUBLIC PkgConfig::LIBRARIES Threads::Threads csv m)
set_source_files_properties(src/api/openapi.c PROPERTIES COMPILE_OPTIONS -fno-lto
                            OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/openapi.json)

file(GLOB_RECURSE CONSOLE_PATHS CONFIGURE_DEPENDS src/console/web/*)
string(REPLACE "${PROJECT_SOURCE_DIR}/src/console/web/" "" CONSOLE_FILES "${CONSOLE_PATHS}")
list(JOIN CONSOLE_FILES "," CONSOLE_FILES)
set_source_files_properties(src/console/assets.c PROPERTIES COMPILE_OPTIONS -fno-lto
                            COMPILE_DEFINITIONS CONSOLE_FILES="${CONSOLE_FILES}"
                            OBJECT_DEPENDS "${CONSOLE_PATHS}")

add_executable(kvit src/cli/main.c)
target_link_libraries(kvit kvitlib)
if(KVIT_RACED)
  target_sources(kvit PRIVATE tests/races/threads.c)
endif()

# libevent and json-c allocate all the time, and glibc's allocator costs a tenth of the CPU more.
# With link-time optimisation the linker does not see that anything needs the library.
if(NOT KVIT_CHECKED AND NOT KVIT_RACED AND NOT KVIT_FUZZED)
  pkg_check_modules(ALLOCATOR REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(kvit -Wl,--no-as-needed PkgConfig::ALLOCATOR)
endif()

add_subdirectory(bench)
add_subdirectory(tests/sim)

if(KVIT_CHECKED OR KVIT_RACED)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(KVIT_FUZZED)
  add_subdirectory(tests/fuzz)
endif()
