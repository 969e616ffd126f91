pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

function(add_suite name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  # Optimizing the tests themselves takes longer than it saves.
  target_compile_options(${name}_tests PRIVATE -O0 -g1)
  target_include_directories(${name}_tests PRIVATE ${name})
  target_compile_definitions(${name}_tests PRIVATE CLRWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                   CLRWATCH_BINARY="$<TARGET_FILE:clrwatch>")
  target_link_libraries(${name}_tests PRIVATE PkgConfig::CRITERION PkgConfig::JANSSON ${ARGN})
endfunction()

add_suite(unit clrwatch_core)
add_suite(live clrwatch_core Threads::Threads m)
add_dependencies(live_tests stretch_recording mock_runtime)
target_compile_definitions(live_tests PRIVATE STRETCH_BINARY="$<TARGET_FILE:stretch_recording>"
                                              MOCK_BINARY="$<TARGET_FILE:mock_runtime>")

include(${PROJECT_SOURCE_DIR}/packaging/fuzz.cmake)
foreach(suite unit_tests live_tests)
  add_dependencies(${suite} fuzz_replay)
  target_compile_definitions(${suite} PRIVATE FUZZ_REPLAY_BINARY="$<TARGET_FILE:fuzz_replay>")
endforeach()
