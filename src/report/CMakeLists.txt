file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(telltale_report_objects OBJECT ${sources})
telltale_configure(telltale_report_objects)
target_link_libraries(telltale_report_objects PUBLIC telltale_analysis)

# Objects and not an archive, because nothing refers to the reports that register themselves.
add_library(telltale_report INTERFACE)
target_link_libraries(telltale_report INTERFACE $<TARGET_OBJECTS:telltale_report_objects>
                                                telltale_analysis)
add_dependencies(telltale_report telltale_report_objects)
