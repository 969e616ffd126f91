# Installs the scripts of Tab completion, and writes completion_scripts.h, which holds them as text
# for `clrwatch completion SHELL`.
set(CLRWATCH_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions
    CACHE STRING "Where the completion for zsh is installed")
install(FILES packaging/clrwatch.bash RENAME clrwatch
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/clrwatch.zsh RENAME _clrwatch DESTINATION ${CLRWATCH_ZSH_DIR})
install(FILES packaging/clrwatch.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(WRITE ${generated}/completion_scripts.new "")
foreach(shell bash zsh fish)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS packaging/clrwatch.${shell})
  file(READ packaging/clrwatch.${shell} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(TOUPPER ${shell} name)
  file(APPEND ${generated}/completion_scripts.new "#define ${name}_SCRIPT \"${bytes}\"\n")
endforeach()
# Copied only when it differs, so that configuring again rebuilds nothing.
configure_file(${generated}/completion_scripts.new ${generated}/completion_scripts.h COPYONLY)
set_property(SOURCE cli/completion.c APPEND PROPERTY INCLUDE_DIRECTORIES ${generated})
