# The format and the ring are compiled once, for the recorder and the reader alike.
file(GLOB shared_sources CONFIGURE_DEPENDS ../format/*.cpp ../ring/*.cpp)
add_library(telltale_format OBJECT ${shared_sources})
telltale_configure_guest(telltale_format)
