#include "viewer/server/session.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>

#include "base/output.hpp"
#include "control/record/parts.hpp"

namespace telltale::cli {
namespace {

using namespace std::chrono_literals;

/// Text that changes when an input does. Nothing if one of them cannot be read a second time.
std::optional<std::string> state_of_files(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  std::string state;
  std::error_code absent;
  const auto add = [&](const fs::path& file) {
    state += fmt::format("{} {} {}\n", file.string(), fs::file_size(file, absent),
                         fs::last_write_time(file, absent).time_since_epoch().count());
  };
  for (const std::string& path : paths) {
    if (path == "-" || fs::is_other(path, absent)) return std::nullopt;
    if (!fs::is_directory(path, absent)) add(path);
    for (const std::string& folder : {path, parts_folder_of(path)}) {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
        if (entry.path().extension() == ".tell") add(entry.path());
      }
    }
  }
  return state;
}

}  // namespace

Session::Session(Inputs& inputs)
    : inputs_(inputs),
      files_seen_(state_of_files(inputs.paths())),
      reading_(std::make_shared<Reading>(inputs, summaries_, 0)) {
  inputs.show_warnings(reading_->reader());
  silence_notes();
  worker_ = std::jthread([this](const std::stop_token& stop) { keep_up(stop); });
}

Session::Status Session::status() const {
  const std::lock_guard lock(mutex_);
  return {reading_, reading_->running() || Clock::now() < live_until_, trouble_};
}

void Session::attempt(const std::function<void()>& job) {
  try {
    job();
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(trouble_, error.what()) != error.what()) warn(error.what());
  }
}

void Session::keep_up(const std::stop_token& stop) {
  // The threads that this one starts inherit it, so pictures come before summaries.
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 10);
  attempt([&] { reading_->timeline().summarise(view::Timeline::Scope::everything, stop); });

  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any rest;
  // Resting three times as long as it works leaves the machine to the program being watched.
  for (Clock::duration worked{}; files_seen_;) {
    rest.wait_for(lock, stop, std::max<Clock::duration>(500ms, 3 * worked), [] { return false; });
    if (stop.stop_requested()) return;
    const Clock::time_point start = Clock::now();
    attempt([&] { read_again(stop); });
    worked = Clock::now() - start;
  }
}

void Session::read_again(const std::stop_token& stop) {
  const std::optional<std::string> files = state_of_files(inputs_.paths());
  if (std::exchange(files_seen_, files) == files && !reading_->running()) return;
  const Clock::time_point start = Clock::now();
  auto fresh = std::make_shared<Reading>(inputs_, summaries_, reading_->generation() + 1);
  fresh->timeline().summarise(view::Timeline::Scope::everything, stop, &reading_->timeline());
  const std::lock_guard lock(mutex_);
  reading_.swap(fresh);
  trouble_.clear();
  live_until_ = Clock::now() + 3s + 5 * (Clock::now() - start);
}

}  // namespace telltale::cli
