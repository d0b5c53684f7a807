# The same sources twice: recording, and with Telltale compiled out.
foreach(target IN ITEMS lisp lisp_untraced)
  add_executable(${target} eval.c main.c memory.c read.c)
  telltale_configure(${target})
endforeach()
target_link_libraries(lisp PRIVATE telltale_static)
target_compile_definitions(lisp_untraced PRIVATE TELLTALE_DISABLE)
