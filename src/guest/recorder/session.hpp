// Beginning and ending a recording. Who may do so, and when, is lifecycle.cpp's concern.
#pragma once

#include "guest/recorder/recording.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {

struct Failure {
  int error = 0;
  Message what;
};

/// Makes a recording and publishes it, unless another thread does first. `parent` is the one that
/// this process was forked from. Guest, so threads that race to begin need not wait for each other.
Failure begin_recording(const telltale_options& options, const Recording* parent);

/// Starts a helper or a thread, unless the recording has a watcher or wants none. Not a guest.
void start_watcher(Recording& recording);

/// These two give 0, or the errno of a write that failed.
int flush_recording(Recording& recording);
/// Writes what is left, closes the output and removes the ring.
int end_recording(Recording& recording);

/// Unpublishes the recording and closes every gate, keeping its kinds for the next.
void withdraw_recording(Recording& recording);

}  // namespace telltale::recorder
