# cmake -DWEB=<web folder> -DOUTPUT=<source file> -DBUILD=ON|OFF -P EmbedWeb.cmake
#
# Writes a source file that holds web/dist. With BUILD it first builds that, unless its sources are as they were last
# time, so that all presets share one run of npm.
cmake_minimum_required(VERSION 3.25)

function(hash_files result)
  foreach(file IN LISTS ARGN)
    file(SHA1 ${WEB}/${file} hash)
    string(APPEND all "${file} ${hash}\n")
  endforeach()
  string(SHA1 all "${all}")
  set(${result} ${all} PARENT_SCOPE)
endfunction()

# Runs npm with the further arguments, unless the file `stamp` holds `hash`.
function(npm_unless stamp hash)
  if(EXISTS ${stamp})
    file(READ ${stamp} last)
  endif()
  if(last STREQUAL hash)
    return()
  endif()
  find_program(NPM npm)
  if(NOT NPM)
    message(FATAL_ERROR "The workbench needs npm. Run scripts/build, or configure with -DOPSCOPE_WEB=OFF.")
  endif()
  execute_process(COMMAND ${NPM} ${ARGN} WORKING_DIRECTORY ${WEB} COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${stamp} ${hash})
endfunction()

if(BUILD)
  file(LOCK ${WEB}/../build/web.lock)
  file(GLOB_RECURSE sources RELATIVE ${WEB} ${WEB}/src/* ${WEB}/public/*)
  hash_files(packages package-lock.json)
  hash_files(app ${sources} index.html package.json package-lock.json tsconfig.json vite.config.js)
  npm_unless(${WEB}/node_modules/.stamp ${packages} ci --include=dev --no-audit --no-fund --loglevel=error)
  npm_unless(${WEB}/dist/.stamp ${app} run --silent build -- --logLevel warn)
endif()

# The assembler reads the files itself, which costs nothing to compile. The hash makes a change to them a change here.
file(GLOB_RECURSE files RELATIVE ${WEB}/dist ${WEB}/dist/*)
list(REMOVE_ITEM files .stamp)
foreach(file IN LISTS files)
  file(SHA1 ${WEB}/dist/${file} hash)
  file(SIZE ${WEB}/dist/${file} size)
  string(MAKE_C_IDENTIFIER "web_${file}_${hash}" symbol)
  string(APPEND data "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${WEB}/dist/${file}\"\n.popsection)\");\n"
                     "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[];\n")
  string(APPEND entries "      {\"/${file}\", {${symbol}, ${size}}},\n")
endforeach()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
// Written by cmake/EmbedWeb.cmake.
#include "server/web_files.h"

@data@
const std::vector<opscope::WebFile>& opscope::web_files() {
  static const std::vector<WebFile> kFiles = {
@entries@  };
  return kFiles;
}
]])
