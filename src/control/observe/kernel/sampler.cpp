#include "control/observe/kernel/sampler.hpp"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>

namespace telltale::control::observe {
namespace {

constexpr std::size_t sample_buffer_size = std::size_t{128} << 10;
constexpr std::uint32_t sampled_stack_size = std::uint32_t{12} << 10;

// The kernel stores them in the order of their numbers.
#ifdef __x86_64__
constexpr std::uint64_t sampled_registers =
    1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP;
#else
constexpr std::uint64_t sampled_registers = 1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR |
                                            1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC;
#endif

/// A sample's body, up to the copy of the stack. After that comes how much of the copy is good.
struct SampleHead {
  std::uint64_t event;
  std::uint64_t time;
  std::uint64_t abi;
  std::uint64_t fp;
#ifndef __x86_64__
  std::uint64_t link;
#endif
  std::uint64_t sp;
  std::uint64_t pc;
  std::uint64_t stack_size;
};

std::size_t sampler_mapping_size() { return sample_buffer_size + getpagesize(); }

/// No round number, so as not to keep step with the host's timers.
Time sampling_period(Time interval) { return std::max<Time>(4'030'000, interval / 4); }

Descriptor open_event(pid_t thread, std::uint64_t what, std::uint64_t period, bool in_kernel_too) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = what;
  event.sample_period = period;
  event.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = sampled_registers;
  event.sample_stack_user = sampled_stack_size;
  event.exclude_kernel = in_kernel_too ? 0 : 1;
  event.exclude_hv = 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

/// The kernel checks the right to sample before it looks for the thread.
int refusal_to_sample(bool in_kernel_too) {
  const Descriptor none = open_event(INT_MAX, PERF_COUNT_SW_CPU_CLOCK, second, in_kernel_too);
  return errno == ESRCH ? 0 : errno;
}

}  // namespace

Sampler::Sampler(pid_t thread, Time interval, bool in_kernel_too)
    : period_(sampling_period(interval)),
      faults_per_sample_(static_cast<std::uint64_t>(interval / 10'000) | 1),
      clock_(open_event(thread, PERF_COUNT_SW_CPU_CLOCK, period_, in_kernel_too)) {
  void* mapping = clock_ ? mmap(nullptr, sampler_mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED,
                                clock_.get(), 0)
                         : MAP_FAILED;
  if (mapping == MAP_FAILED) {
    error_ = clock_ ? ENOMEM : errno;
    return;
  }
  mapping_ = mapping;
  faults_ = open_event(thread, PERF_COUNT_SW_PAGE_FAULTS, faults_per_sample_, in_kernel_too);
  if (faults_ && ioctl(faults_.get(), PERF_EVENT_IOC_ID, &faults_id_) == 0) {
    ioctl(faults_.get(), PERF_EVENT_IOC_SET_OUTPUT, clock_.get());
  }
}

Sampler::~Sampler() {
  if (mapping_ != nullptr) munmap(mapping_, sampler_mapping_size());
}

bool Sampler::suits(Time interval) const { return period_ == sampling_period(interval); }

bool Sampler::drain(const std::function<void(const Sample&)>& take) {
  auto& control = *static_cast<perf_event_mmap_page*>(mapping_);
  const std::byte* const data = static_cast<std::byte*>(mapping_) + control.data_offset;
  const auto copy = [&](std::uint64_t from, void* to, std::size_t size) {
    const std::size_t at = from % sample_buffer_size;
    const std::size_t before_wrap = std::min(size, sample_buffer_size - at);
    std::memcpy(to, data + at, before_wrap);
    std::memcpy(static_cast<std::byte*>(to) + before_wrap, data, size - before_wrap);
  };
  // Pairs with the kernel's barrier before it moves the head; without it a record may be stale.
  const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  bool whole = true;
  perf_event_header header{};
  for (std::uint64_t at = control.data_tail; at < head; at += header.size) {
    copy(at, &header, sizeof header);
    whole = whole && header.type != PERF_RECORD_LOST;
    if (header.type != PERF_RECORD_SAMPLE || header.size < sizeof header + sizeof(SampleHead)) {
      continue;
    }
    SampleHead fields{};
    copy(at + sizeof header, &fields, sizeof fields);
    if (fields.abi != PERF_SAMPLE_REGS_ABI_64) continue;
    std::array<std::byte, sampled_stack_size> stack;
    const std::uint64_t stack_at = at + sizeof header + sizeof fields;
    std::uint64_t good = 0;
    if (fields.stack_size != 0) copy(stack_at + fields.stack_size, &good, sizeof good);
    good = std::min<std::uint64_t>(good, stack.size());
    copy(stack_at, stack.data(), good);

    const bool is_fault = fields.event == faults_id_;
    Sample sample{
        .time = static_cast<Time>(fields.time) + time_namespace_offset(),
        .is_fault = is_fault,
        .in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .weight = is_fault ? faults_per_sample_ : static_cast<std::uint64_t>(period_),
        .registers = {.pc = fields.pc, .sp = fields.sp, .fp = fields.fp},
        .stack = {stack.data(), good}};
#ifndef __x86_64__
    sample.registers.link = fields.link;
#endif
    take(sample);
  }
  // Pairs with the kernel's load of the tail; without it a record may be overwritten as it is read.
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return whole;
}

Samplers::Samplers()
    : refusal_(refusal_to_sample(false)), see_kernel_(refusal_to_sample(true) == 0) {}

bool Samplers::ready() {
  if (refusal_ != 0) return false;
  if (!first_event_.valid()) {
    first_event_ =
        std::async(std::launch::async, [] { return open_event(0, PERF_COUNT_SW_DUMMY, 0, false); });
  }
  return first_event_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::weak_ptr<Sampler> Samplers::lend(pid_t thread, Time now, Time interval) {
  errno = 0;
  if (lent_.size() >= most_ && !free_one(now)) return {};
  const auto sampler = std::make_shared<Sampler>(thread, interval, see_kernel_);
  errno = sampler->error();
  if (errno == ENOMEM && !lent_.empty()) {
    most_ = lent_.size();
    errno = 0;
  }
  if (sampler->error() != 0) return {};
  sampler->opened = sampler->last_busy = now;
  lent_.push_back(sampler);
  return sampler;
}

// That of a thread that has gone quiet, or else of one that has had a fair turn.
bool Samplers::free_one(Time now) {
  auto chosen = std::ranges::min_element(lent_, {}, &Sampler::last_busy);
  if (now - (*chosen)->last_busy < 100 * millisecond) {
    chosen = lent_.begin();
    if (now - (*chosen)->opened < second) return false;
  }
  lent_.erase(chosen);
  return true;
}

}  // namespace telltale::control::observe
