// How `record` asks a JVM for the log that the probe reads.
#pragma once

/// The probe takes this file's place. A JVM that the probe has not reached logs to nowhere.
#define TELLTALE_JVM_LOG "/dev/././null"
#define TELLTALE_JVM_OPTION "-Xlog:gc*,safepoint:file=" TELLTALE_JVM_LOG ":timenanos:filecount=0"
/// Read after the command line, so that `-Xlog:disable` there leaves our log alone.
#define TELLTALE_JVM_VARIABLE "_JAVA_OPTIONS"
