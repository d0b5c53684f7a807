# The same sources three times: recording, recording every call too, and with Telltale compiled out.
foreach(target IN ITEMS lisp lisp_calls lisp_untraced)
  add_executable(${target} eval.c main.c memory.c read.c)
  telltale_configure(${target})
endforeach()
target_link_libraries(lisp PRIVATE telltale_static)
target_link_libraries(lisp_calls PRIVATE telltale_static)
target_compile_definitions(lisp_calls PRIVATE TRACE_CALLS=1)
target_compile_definitions(lisp_untraced PRIVATE TELLTALE_DISABLE)
