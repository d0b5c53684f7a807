if(TELLTALE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  set(TELLTALE_SANITIZE address,undefined)
endif()
if(TELLTALE_SANITIZE)
  # The guest's classes have no type information to check a vptr against.
  add_compile_options(-fsanitize=${TELLTALE_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TELLTALE_SANITIZE})
endif()

# For a probe, a program that one is preloaded into, or one that replaces malloc: a sanitizer's
# runtime must be the first library in a process, and own its allocator.
function(telltale_no_sanitizers target)
  if(TELLTALE_SANITIZE)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_link_options(${target} PRIVATE -fno-sanitize=all)
  endif()
endfunction()
