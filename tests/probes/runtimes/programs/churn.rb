# frozen_string_literal: true

# Makes garbage, in a forked worker too, and prints what the collector says of each process.
def build_index
  Array.new(300_000) { |n| [n.to_s] }
end

def report(before)
  index = build_index
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  GC.start
  full = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - started
  GC.disable
  live = GC.stat(:heap_live_slots) * GC::INTERNAL_CONSTANTS[:RVALUE_SIZE]
  print "[#{Process.pid}, #{GC.count - before}, #{full}, #{live}, #{index.size}]"
  $stdout.flush
end

GC.start
before = GC.count
print '['
$stdout.flush
Process.wait(fork { report(before).then { exit!(0) } })
print ','
report(before)
puts ']'
