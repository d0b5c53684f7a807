# Only the headers are needed. The probe serves the Ruby of their major and minor version.
file(GLOB ruby_folders /usr/include/ruby-* /usr/include/*/ruby-*)
find_path(RUBY_INCLUDE_DIR ruby/debug.h HINTS ${ruby_folders})
find_path(RUBY_CONFIG_INCLUDE_DIR ruby/config.h HINTS ${ruby_folders})
if(NOT RUBY_INCLUDE_DIR OR NOT RUBY_CONFIG_INCLUDE_DIR)
  message(STATUS "Ruby's headers were not found, so there will be no ruby probe")
  return()
endif()

telltale_add_probe(ruby collections.cpp)
target_include_directories(telltale_probe_ruby SYSTEM PRIVATE ${RUBY_INCLUDE_DIR}
                                                              ${RUBY_CONFIG_INCLUDE_DIR})
telltale_install_private_file(telltale_probe.rb ruby)
