# The codec's tests need only the format, so they also run where the reader cannot be built.
telltale_add_tests(codec_tests telltale_format)
