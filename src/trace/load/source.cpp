#include "trace/load/source.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "telltale/model.hpp"

namespace telltale::trace {

class OpenFile {
 public:
  // Without O_NONBLOCK, a named pipe would hang the open.
  explicit OpenFile(const std::string& path)
      : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::optional<struct stat> status() const {
    struct stat status {};
    if (descriptor_ < 0 || ::fstat(descriptor_, &status) != 0) return std::nullopt;
    return status;
  }

 private:
  int descriptor_;
};

namespace {

/// The descriptor limit belongs to the process, so all readers share one pool.
struct OpenFiles {
  std::mutex mutex;
  std::deque<std::shared_ptr<OpenFile>> oldest_first;

  static OpenFiles& shared() {
    static OpenFiles files;
    return files;
  }

  void keep(std::shared_ptr<OpenFile> file) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const std::size_t capacity = std::clamp<rlim_t>(limit.rlim_cur / 4, 1, 256);
    while (oldest_first.size() >= capacity) oldest_first.pop_front();
    oldest_first.push_back(std::move(file));
  }
};

}  // namespace

std::optional<FileIdentity> FileIdentity::of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

Source::Source(std::string path, std::string name)
    : path_(std::move(path)), name_(std::move(name)) {
  OpenFiles& files = OpenFiles::shared();
  auto opened = std::make_shared<OpenFile>(path_);
  const auto status = opened->status();
  if (!status) throw Error(name_ + ": " + std::generic_category().message(errno));
  if (!S_ISREG(status->st_mode)) throw Error(name_ + ": not a regular file");
  identity_ = {status->st_dev, status->st_ino};
  file_ = opened;
  const std::lock_guard lock(files.mutex);
  files.keep(std::move(opened));
}

Source::Source(std::vector<std::uint8_t> bytes, std::string name)
    : name_(std::move(name)), bytes_(std::move(bytes)) {}

Source::~Source() {
  if (path_.empty()) return;
  OpenFiles& files = OpenFiles::shared();
  const std::lock_guard lock(files.mutex);
  if (const auto opened = file_.lock()) std::erase(files.oldest_first, opened);
}

std::shared_ptr<OpenFile> Source::file() const {
  if (path_.empty()) return nullptr;
  OpenFiles& files = OpenFiles::shared();
  const std::lock_guard lock(files.mutex);
  if (auto opened = file_.lock()) return opened;
  auto opened = std::make_shared<OpenFile>(path_);
  const auto status = opened->status();
  if (!status || FileIdentity{status->st_dev, status->st_ino} != identity_) return nullptr;
  file_ = opened;
  files.keep(opened);
  return opened;
}

std::uint64_t Source::size() const {
  const auto opened = file();
  const auto status = opened ? opened->status() : std::nullopt;
  return status ? static_cast<std::uint64_t>(status->st_size) : bytes_.size();
}

bool Source::is_locked() const {
  const auto opened = file();
  struct flock lock {};
  lock.l_type = F_RDLCK;
  return opened && ::fcntl(opened->descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

format::Bytes Source::read(std::uint64_t offset, format::Buffer into) const {
  std::size_t done = 0;
  if (offset < bytes_.size()) {
    done = std::min<std::uint64_t>(into.size(), bytes_.size() - offset);
    std::copy_n(bytes_.data() + offset, done, into.data());
  }
  const auto opened = file();
  while (opened && done < into.size()) {
    const ssize_t got = ::pread(opened->descriptor(), into.data() + done, into.size() - done,
                                static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += static_cast<std::size_t>(got);
  }
  return into.first(done);
}

}  // namespace telltale::trace
