#include "control/observe/family.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace telltale::control::observe {
namespace {

std::vector<pid_t> threads_of(pid_t pid) {
  return numbered_entries(fmt::format("/proc/{}/task", pid));
}

}  // namespace

Family::Family(Shared& shared, pid_t root, bool orphans, const std::string& command)
    : shared_(shared), adopter_(orphans ? getpid() : 0) {
  tried_ = latest_ = read_mark();
  const std::optional<Time> born = orphans ? std::optional(latest_.time) : std::nullopt;
  const std::optional<Identity> identity = identify(root);
  if (!identity) return;
  auto& process = processes_[identity->process] =
      std::make_unique<Process>(shared_, identity->process, identity->own_process, born);
  process->suggest_command(command);
  process->add_thread(root, identity->own_id, born);
  walk_tree(born);
  look_at_processes(false);
}

Family::Mark Family::read_mark() {
  std::array<char, 128> buffer;
  const std::string_view text = load_.read(buffer);
  return {static_cast<pid_t>(to_number(text.substr(text.rfind(' ') + 1))), read_clock()};
}

void Family::look() {
  const Mark mark = read_mark();
  try_ids(tried_, latest_);
  tried_ = std::exchange(latest_, mark);
  look_at_processes(false);
}

void Family::catch_up() {
  const Mark mark = read_mark();
  try_ids(tried_, latest_);
  try_ids(latest_, mark);
  tried_ = latest_ = mark;
  look_at_processes(true);
}

void Family::try_ids(Mark from, Mark to) {
  constexpr pid_t most_tries = 4096;
  if (to.id < from.id || to.id - from.id > most_tries) return walk_tree(to.time);
  for (pid_t id = from.id + 1; id <= to.id; ++id) adopt(id, to.time);
}

void Family::adopt(pid_t id, std::optional<Time> born) {
  const std::optional<Identity> identity = identify(id);
  if (!identity || identity->has_ended || identity->process == shared_.go_probe) return;
  auto process = processes_.find(identity->process);
  if (process == processes_.end()) {
    const bool is_ours =
        processes_.contains(identity->parent) || (adopter_ != 0 && identity->parent == adopter_);
    if (!is_ours) return;
    // Found by a later thread, it may be much older than that is.
    if (identity->process != id) born.reset();
    auto added = std::make_unique<Process>(shared_, identity->process, identity->own_process, born);
    process = processes_.emplace(identity->process, std::move(added)).first;
  }
  process->second->add_thread(id, identity->own_id, born);
}

void Family::walk_tree(std::optional<Time> born) {
  const Time before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  walked_ = latest_;
  std::vector<pid_t> parents;
  if (adopter_ != 0) parents.push_back(adopter_);
  for (const auto& [pid, process] : processes_) parents.push_back(pid);
  while (!parents.empty()) {
    const pid_t pid = parents.back();
    parents.pop_back();
    for (const pid_t thread : threads_of(pid)) {
      if (pid != adopter_ && !processes_.at(pid)->has_thread(thread)) adopt(thread, born);
      const std::string list = read_file(fmt::format("/proc/{}/task/{}/children", pid, thread));
      std::string_view children = list;
      while (const auto child = static_cast<pid_t>(to_number(take_word(children)))) {
        if (processes_.contains(child)) continue;
        // Its first thread may have ended.
        for (const pid_t any : threads_of(child)) adopt(any, born);
        if (processes_.contains(child)) parents.push_back(child);
      }
    }
  }
  next_walk_ = read_clock() + 500 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

void Family::look_at_processes(bool afresh) {
  for (auto each = processes_.begin(); each != processes_.end();) {
    if (each->second->look(afresh) || carry_on(each->first, each->second)) {
      ++each;
    } else {
      each->second->end();
      each = processes_.erase(each);
    }
  }
}

// It may have become another program, or have threads that are yet to be found.
bool Family::carry_on(pid_t pid, std::unique_ptr<Process>& process) {
  bool lives = false;
  for (const pid_t thread : threads_of(pid)) {
    const std::optional<Identity> identity = identify(thread);
    if (!identity || identity->has_ended) continue;
    if (process->is_replaced()) {
      process->end();
      process = std::make_unique<Process>(shared_, pid, identity->own_process, std::nullopt);
    }
    process->add_thread(thread, identity->own_id, std::nullopt);
    lives = true;
  }
  return lives;
}

void Family::upkeep(Time now) {
  for (const auto& [pid, process] : processes_) process->upkeep(now);
  // Some sandboxes show one last id for ever.
  const bool may_have_missed = walked_.id != latest_.id || now - walked_.time > 5 * second;
  if (may_have_missed && now >= next_walk_) walk_tree(std::nullopt);
}

void Family::end() {
  for (const auto& [pid, process] : processes_) process->end();
  processes_.clear();
}

}  // namespace telltale::control::observe
