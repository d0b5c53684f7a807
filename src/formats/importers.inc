// IMPORTER(NAMESPACE, FORMAT) for each format, in the order in which they are tried: those with a
// magic number first, the loosest text formats last.
IMPORTER(tuningfork, feed_format)
IMPORTER(otf2, archive_format)
IMPORTER(jfr, recording_format)
IMPORTER(go, trace_format)
IMPORTER(mps, binary_format)
IMPORTER(chrome, json_format)
IMPORTER(charm, tracecore_format)  // Before Projections, which has .sts files too.
IMPORTER(charm, projections_format)
IMPORTER(mps, text_format)
IMPORTER(jvm, log_format)
IMPORTER(v8, log_format)
IMPORTER(go, log_format)
IMPORTER(gctrace, garcosim_format)
IMPORTER(gctrace, et3_format)
IMPORTER(gctrace, et1_format)
IMPORTER(gctrace, mmtk_format)
