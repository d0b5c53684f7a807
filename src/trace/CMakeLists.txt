find_package(Threads REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_trace STATIC ${sources} $<TARGET_OBJECTS:telltale_format>)
add_library(telltale::trace ALIAS telltale_trace)
telltale_configure(telltale_trace)
set_target_properties(telltale_trace PROPERTIES EXPORT_NAME trace)
target_compile_features(telltale_trace PUBLIC cxx_std_20)
target_include_directories(telltale_trace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(telltale_trace PRIVATE zstd Threads::Threads)
