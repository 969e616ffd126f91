# The fuzz targets, behind two programs: fuzz_replay runs them on files with any compiler, and
# fuzzer needs clang and the flags that scripts/fuzz gives.
set(fuzz_folder ${PROJECT_SOURCE_DIR}/tests/fuzz)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${fuzz_folder}/*.c)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_include_directories(fuzz_targets PUBLIC ${fuzz_folder})
target_compile_definitions(fuzz_targets PRIVATE FUZZ_FOLDER="${fuzz_folder}")
target_link_libraries(fuzz_targets PUBLIC clrwatch_core PkgConfig::JANSSON)
# The readers of files warn as they go. targets.c takes those lines.
target_link_options(fuzz_targets INTERFACE -Wl,--wrap=say,--wrap=say_progress)
# dump.c notes what is read of a dump.
target_link_options(fuzz_targets INTERFACE -Wl,--wrap=image_at,--wrap=image_view,--wrap=image_read)

add_executable(fuzz_replay ${fuzz_folder}/drivers/replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

add_executable(fuzzer EXCLUDE_FROM_ALL
               ${fuzz_folder}/drivers/libfuzzer.c ${fuzz_folder}/drivers/mutator.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

# Tracing comparisons takes half the time, and pays only where input is parsed.
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  get_target_property(untraced clrwatch_core SOURCES)
  list(FILTER untraced INCLUDE REGEX "^${PROJECT_SOURCE_DIR}/(base|output|tui)/")
  set_source_files_properties(${untraced} ${fuzz_sources} TARGET_DIRECTORY clrwatch_core fuzzer
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endif()
