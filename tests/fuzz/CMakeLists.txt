# Each fuzz_*.c is a program; every other C file here is support that they share.
file(GLOB TARGETS CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB SUPPORT CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM SUPPORT ${TARGETS})
add_library(fuzzsupport STATIC ${SUPPORT})
target_link_libraries(fuzzsupport PUBLIC kvitlib)

foreach(source ${TARGETS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} fuzzsupport)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
