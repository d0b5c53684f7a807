if(TELLTALE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  set(TELLTALE_SANITIZE address,undefined)
endif()
if(TELLTALE_SANITIZE)
  add_compile_options(-fsanitize=${TELLTALE_SANITIZE} -fno-sanitize-recover=all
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

# telltale_preloadable is the static recorder for such targets.
function(telltale_add_preloadable)
  if(NOT TELLTALE_SANITIZE)
    add_library(telltale_preloadable ALIAS telltale_static)
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/guest/*.cpp)
  add_library(telltale_preloadable STATIC EXCLUDE_FROM_ALL ${sources})
  telltale_configure_guest(telltale_preloadable)
  telltale_no_sanitizers(telltale_preloadable)
  target_include_directories(telltale_preloadable PUBLIC ${PROJECT_SOURCE_DIR}/include)
endfunction()
