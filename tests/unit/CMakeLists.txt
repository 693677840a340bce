# Each test_*.c is a program; every other file here is support that they share.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB TESTS CONFIGURE_DEPENDS test_*.c)
file(GLOB SUPPORT CONFIGURE_DEPENDS *.c *.h)
list(REMOVE_ITEM SUPPORT ${TESTS})
add_library(unitsupport STATIC ${SUPPORT} ../fuzz/register.c)
target_link_libraries(unitsupport PUBLIC kvitlib PkgConfig::CMOCKA)
target_compile_options(unitsupport PUBLIC -Wno-unused-parameter)

foreach(source ${TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} unitsupport)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

  # A test that takes its store from place.h or store_bench.h runs on PostgreSQL too.
  file(STRINGS ${source} has_store REGEX "#include \"(place|store_bench).h\"")
  if(has_store)
    add_test(NAME ${name}_on_postgresql WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND /usr/bin/python3 tests/e2e/postgres.py $<TARGET_FILE:${name}>)
  endif()
endforeach()
