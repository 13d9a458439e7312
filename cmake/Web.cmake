# Puts the web app in `target`. Without OPSCOPE_WEB, npm is never run, and whatever web/dist holds is taken as it is.
function(opscope_embed_web target)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/web_files.cpp)
  set(embed ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web -DOUTPUT=${output})
  set(script -P ${PROJECT_SOURCE_DIR}/cmake/EmbedWeb.cmake)
  if(NOT EXISTS ${output})  # For clang-tidy, which builds nothing.
    execute_process(COMMAND ${embed} -DBUILD=OFF ${script} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  add_custom_target(web_app COMMAND ${embed} -DBUILD=${OPSCOPE_WEB} ${script} BYPRODUCTS ${output}
                    COMMENT "Embedding the web app" VERBATIM)
  # A library of its own, so that nothing else waits for npm.
  add_library(opscope_web_files STATIC ${output})
  target_include_directories(opscope_web_files PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(opscope_web_files PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${target} INTERFACE opscope_web_files)
endfunction()
