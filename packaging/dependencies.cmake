# Defines the interface target clrwatch_dependencies.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

if(CLRWATCH_STATIC)
  pkg_search_module(LIBUV libuv-static libuv)
else()
  pkg_search_module(LIBUV libuv)
endif()
pkg_search_module(NCURSES ncursesw)
pkg_search_module(MSGPACK msgpack-c msgpack)
pkg_search_module(CJSON libcjson)
pkg_search_module(ZLIB zlib)
find_path(UTHASH_INCLUDE_DIR uthash.h)
include(${CMAKE_CURRENT_LIST_DIR}/llhttp.cmake)

if(NOT LIBUV_FOUND OR NOT NCURSES_FOUND OR NOT MSGPACK_FOUND OR NOT CJSON_FOUND
   OR NOT ZLIB_FOUND OR NOT UTHASH_INCLUDE_DIR OR NOT TARGET clrwatch_llhttp)
  message(FATAL_ERROR
          "clrwatch needs libuv, ncursesw, msgpack-c, cJSON, zlib, uthash and llhttp. "
          "On Debian or Ubuntu:\n"
          "  apt-get install libuv1-dev libncurses-dev libmsgpack-dev libcjson-dev uthash-dev "
          "zlib1g-dev node-llhttp")
endif()

add_library(clrwatch_dependencies INTERFACE)
target_include_directories(clrwatch_dependencies SYSTEM INTERFACE
                           ${LIBUV_INCLUDE_DIRS} ${NCURSES_INCLUDE_DIRS} ${MSGPACK_INCLUDE_DIRS}
                           ${CJSON_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS} ${UTHASH_INCLUDE_DIR})
target_compile_definitions(clrwatch_dependencies INTERFACE NCURSES_WIDECHAR=1)
if(CLRWATCH_STATIC)
  target_link_libraries(clrwatch_dependencies INTERFACE
                        ${LIBUV_STATIC_LDFLAGS} ${NCURSES_STATIC_LDFLAGS} ${MSGPACK_STATIC_LDFLAGS}
                        ${CJSON_STATIC_LDFLAGS} ${ZLIB_STATIC_LDFLAGS} -static)
else()
  target_link_libraries(clrwatch_dependencies INTERFACE
                        ${LIBUV_LDFLAGS} ${NCURSES_LDFLAGS} ${MSGPACK_LDFLAGS} ${CJSON_LDFLAGS}
                        ${ZLIB_LDFLAGS})
endif()
target_link_libraries(clrwatch_dependencies INTERFACE clrwatch_llhttp Threads::Threads m z)
