find_package(Threads REQUIRED)
add_executable(killed_host killed_host.cpp)
telltale_configure(killed_host)
target_link_libraries(killed_host PRIVATE telltale::telltale Threads::Threads)

add_executable(kills kills.cpp)
telltale_configure(kills)
target_link_libraries(kills PRIVATE telltale::trace)

set(programs $<TARGET_FILE:killed_host> $<TARGET_FILE:telltale_tool>)
telltale_add_bench(kills COMMAND kills ${programs} 1000 DEPENDS killed_host telltale_tool)
telltale_add_soak(kills COMMAND kills ${programs} 30000 DEPENDS killed_host telltale_tool)
