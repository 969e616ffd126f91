# Defines the target clrwatch_llhttp, if llhttp is there: as a library, or as the C sources that
# Debian's node-llhttp ships. Include it before setting warnings, which are not for this code.
pkg_search_module(LLHTTP QUIET libllhttp)
if(LLHTTP_FOUND)
  add_library(clrwatch_llhttp INTERFACE)
  target_include_directories(clrwatch_llhttp SYSTEM INTERFACE ${LLHTTP_INCLUDE_DIRS})
  target_link_libraries(clrwatch_llhttp INTERFACE ${LLHTTP_LDFLAGS})
  return()
endif()

find_path(LLHTTP_INCLUDE_DIR llhttp.h PATH_SUFFIXES llhttp PATHS /usr/share/include)
find_library(LLHTTP_LIBRARY llhttp)
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp)
if(LLHTTP_INCLUDE_DIR AND LLHTTP_LIBRARY)
  add_library(clrwatch_llhttp INTERFACE)
  target_include_directories(clrwatch_llhttp SYSTEM INTERFACE ${LLHTTP_INCLUDE_DIR})
  target_link_libraries(clrwatch_llhttp INTERFACE ${LLHTTP_LIBRARY})
elseif(LLHTTP_INCLUDE_DIR AND LLHTTP_SOURCE_DIR)
  add_library(clrwatch_llhttp STATIC
              ${LLHTTP_SOURCE_DIR}/llhttp.c ${LLHTTP_SOURCE_DIR}/api.c ${LLHTTP_SOURCE_DIR}/http.c)
  target_include_directories(clrwatch_llhttp SYSTEM PUBLIC ${LLHTTP_INCLUDE_DIR})
  target_compile_options(clrwatch_llhttp PRIVATE -w)
endif()
