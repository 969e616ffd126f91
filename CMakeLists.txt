cmake_minimum_required(VERSION 3.16)
project(clrwatch VERSION 0.2.0 LANGUAGES C)

option(CLRWATCH_STATIC "Link everything statically, as scripts/release does" OFF)
option(CLRWATCH_SMALL "Optimize all but the hot code for size, as scripts/release does" OFF)
option(CLRWATCH_TESTS "Build the tests (needs Criterion and jansson)" OFF)
option(CLRWATCH_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(CLRWATCH_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(packaging/dependencies.cmake)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla)
if(CLRWATCH_TESTS)
  add_compile_options(-UNDEBUG)
endif()
if(CLRWATCH_WERROR)
  add_compile_options(-Werror)
endif()
if(CLRWATCH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
set(strict_warnings
    -Wpedantic -Wconversion -Wsign-conversion -Wstrict-prototypes -Wmissing-prototypes
    -Wcast-qual -Wwrite-strings -Wundef -Wimplicit-fallthrough)

# Everything but main(), so that the unit tests link the code that ships.
set(source_globs
    analysis base capture cli counters ipc loop memory output proc target triggers tui watcher)
list(TRANSFORM source_globs APPEND /*.c)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${source_globs})
list(FILTER core_sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(clrwatch_core STATIC ${core_sources})
target_include_directories(clrwatch_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(clrwatch_core PUBLIC CLRWATCH_VERSION="${PROJECT_VERSION}")
target_compile_options(clrwatch_core PRIVATE ${strict_warnings})
target_link_libraries(clrwatch_core PUBLIC clrwatch_dependencies)
if(CLRWATCH_SMALL)
  # Hot is what runs for each event of a trace, stack of a profile, object of a heap, sample of a
  # log or a recording, or line of /proc.
  set(hot_paths
      "analysis/heap/(address_index|dominators|graph|heap_builder|paths|retained)"
      "analysis/(interned|profile/)"
      "base/(big_array|buffer|format|memory|sorted|utf16)"
      "capture/gcdump/(reader|writer)"
      "capture/nettrace/(heap_walk|profile_decoder)"
      "counters/(event_counters|gc_events|meters|resampler|runtime_vitals|series)"
      "counters/(history|stream|value_history|recording/(decoder|envelope|fields))"
      "ipc/wire/(block|metadata|nettrace\\.c|sequence|stacks)"
      "memory/clr/(collections|gc_heap|objects|reachable|references|types)"
      "memory/image/(core_writer|image|resident)"
      "memory/(heap_source|strings_source|inspect/string_holders)"
      "output/(csv|profile_stacks|sample_writer)"
      "proc/(fields|map_|smaps\\.c)")
  # arm64's code is larger, and its file grows in steps of 64 KiB. Its frame pointers, which x86-64
  # leaves out by default, would take 28 KB.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    list(FILTER hot_paths INCLUDE REGEX "^(analysis/heap|ipc/wire|memory/clr)")
    target_compile_options(clrwatch_core PRIVATE -fomit-frame-pointer)
  endif()
  set(cold_sources ${core_sources})
  foreach(source IN LISTS core_sources)
    # Relative, since the folders above the checkout may have any names.
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    foreach(hot IN LISTS hot_paths)
      if(name MATCHES "^${hot}")
        list(REMOVE_ITEM cold_sources ${source})
      endif()
    endforeach()
  endforeach()
  set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -Os)
endif()

add_executable(clrwatch cli/main.c)
target_compile_options(clrwatch PRIVATE ${strict_warnings})
target_link_libraries(clrwatch PRIVATE clrwatch_core)
if(CLRWATCH_SMALL)
  include(packaging/segments.cmake)
endif()

# For the tests and scripts/bench.
foreach(tool stretch_recording mock_runtime frame_trace measure)
  file(GLOB parts CONFIGURE_DEPENDS tests/tools/${tool}/*.c)
  add_executable(${tool} EXCLUDE_FROM_ALL tests/tools/${tool}.c ${parts})
  target_compile_options(${tool} PRIVATE ${strict_warnings})
  target_link_libraries(${tool} PRIVATE clrwatch_core)
endforeach()

install(TARGETS clrwatch RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES packaging/clrwatch.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(packaging/completions.cmake)

if(CLRWATCH_TESTS)
  add_subdirectory(tests)
endif()
