// Spans become regions, and messages and collectives MPI's records. One stream is in memory at a
// time.
#include <fmt/core.h>

#include "base/staging.hpp"
#include "domains/par.hpp"
#include "domains/reader.hpp"
#include "formats/common/export.hpp"
#include "formats/otf2/export_catalogue.hpp"
#include "formats/otf2/export_records.hpp"
#include "formats/otf2/operations.hpp"
#include "model/messages/traffic.hpp"
#include "model/spans/span_source.hpp"

namespace telltale::exports {
namespace otf2 {
namespace {

using import::otf2::require;

class ArchiveWriter {
 public:
  ArchiveWriter(const trace::Reader& reader, const std::string& path, const Options& options)
      : reader_(reader),
        path_(path),
        options_(options),
        roles_(reader),
        catalogue_(reader, roles_, path),
        start_(std::min<trace::Time>(model::bounded(reader.totals().start), 0)),
        spawned_(reader.streams().size()) {}

  void write(const std::string& folder, const std::string& name) {
    open(folder, name);
    if (!roles_.types({Role::spawn}).empty()) gather_spawned();
    find_cancelled_sends();
    write_streams();
    const std::size_t locations = catalogue_.complete();
    for (std::size_t id = reader_.streams().size(); id < locations; ++id) write_location(id, {});
    require(OTF2_Archive_CloseEvtFiles(archive_.get()), path_);
    write_definitions(locations);
    require(OTF2_Archive_Close(archive_.release()), path_);
    if (written_ < reader_.totals().events) {
      options_.warn(fmt::format(
          "{} events are left out: OTF2 gets spans, and messages between the ranks of one job",
          reader_.totals().events - written_));
    }
  }

 private:
  void open(const std::string& folder, const std::string& name) {
    static constexpr OTF2_FlushCallbacks always_flush{
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType {
          return OTF2_FLUSH;
        },
        nullptr};
    import::otf2::capture_errors();
    archive_.reset(OTF2_Archive_Open(folder.c_str(), name.c_str(), OTF2_FILEMODE_WRITE,
                                     OTF2_CHUNK_SIZE_MIN, OTF2_UNDEFINED_UINT64,
                                     OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    require(archive_ != nullptr, path_);
    require(OTF2_Archive_SetFlushCallbacks(archive_.get(), &always_flush, nullptr), path_);
    require(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()), path_);
    require(OTF2_Archive_SetCreator(archive_.get(), "Telltale " TELLTALE_VERSION), path_);
    require(OTF2_Archive_OpenEvtFiles(archive_.get()), path_);
  }

  [[nodiscard]] OTF2_TimeStamp stamp(trace::Time time) const {
    return static_cast<OTF2_TimeStamp>(std::max(model::bounded(time), start_) - start_);
  }
  [[nodiscard]] Rank rank_at(trace::StreamId stream) const {
    return catalogue_.rank_of(reader_.streams()[stream].process);
  }

  /// OTF2 knows only pairs, so a spawn is a send for each of its tasks. Its id serves as the tag.
  void gather_spawned() {
    constexpr std::uint64_t spawns_communicator = ~std::uint64_t{0};
    std::set<std::pair<trace::StreamId, std::uint64_t>> spawns;
    model::for_each_message(reader_, [&](const model::Message& message) {
      if (!message.spawned || !message.matched()) return;
      const Rank sender = rank_at(message.sender_stream);
      const Rank receiver = rank_at(message.receiver_stream);
      if (sender == model::nobody || receiver == model::nobody) return;
      const OTF2_CommRef communicator =
          catalogue_.communicator(spawns_communicator, sender, receiver);
      const auto tag = static_cast<std::uint32_t>(message.number & INT32_MAX);
      spawned_[message.sender_stream].push_back({stamp(message.sent), 0, message.bytes, 0,
                                                 static_cast<std::uint32_t>(receiver), communicator,
                                                 tag, true});
      spawned_[message.receiver_stream].push_back(
          {stamp(message.received), UINT64_MAX, message.bytes, 0,
           static_cast<std::uint32_t>(sender), communicator, tag, false});
      spawns.emplace(message.sender_stream, message.number);
    });
    written_ += spawns.size();
  }

  void write_streams() {
    std::vector<trace::TypeId> types = roles_.span_types();
    std::ranges::copy(roles_.types({Role::send, Role::receive}), std::back_inserter(types));
    trace::BatchCursor cursor = reader_.batches({.types = types});
    const trace::Batch* batch = cursor.next();
    for (trace::StreamId stream = 0; stream < reader_.streams().size(); ++stream) {
      Records records{.visits = {}, .collectives = {}, .transfers = std::move(spawned_[stream])};
      for (; batch != nullptr && batch->stream == stream; batch = cursor.next()) {
        const Role role = roles_[batch->type];
        role == Role::send || role == Role::receive ? add_transfers(*batch, records)
                                                    : add_visits(*batch, records);
      }
      catalogue_.set_events(stream, write_location(stream, std::move(records)));
      options_.progress(cursor.progress());
    }
  }

  void add_visits(const trace::Batch& batch, Records& records) {
    const Role role = roles_[batch.type];
    const std::optional<model::NameField> name = model::NameField::of(reader_.types()[batch.type]);
    for (std::size_t row = 0; row < batch.size; ++row) {
      const trace::Event event{&batch, row};
      const bool collective = role == Role::collective && rank_at(batch.stream) != model::nobody;
      if (collective) records.collectives.push_back(collective_of(event));
      records.visits.push_back(
          {stamp(event.time()), stamp(model::end_of(event.time(), event.duration())),
           event.sequence(),
           catalogue_.region(batch.type, role, name ? name->text(reader_, event) : ""),
           collective ? static_cast<std::uint32_t>(records.collectives.size()) : 0});
    }
    written_ += batch.size;
  }

  Collective collective_of(const trace::Event& event) {
    const domains::par::Collective part = collectives_(event);
    const auto& operations = import::otf2::operations;
    const auto known =
        std::ranges::find(operations, part.operation, &import::otf2::Operation::ours);
    const Rank own = rank_at(event.stream());
    const Rank root = model::as_rank(part.root);
    return {(known != operations.end() ? *known : operations.front()).theirs,
            catalogue_.communicator(part.communicator, own, root == model::nobody ? own : root),
            root == model::nobody ? OTF2_UNDEFINED_UINT32 : static_cast<std::uint32_t>(root),
            part.sent, part.received};
  }

  void add_transfers(const trace::Batch& batch, Records& records) {
    const bool is_send = roles_[batch.type] == Role::send;
    const Rank own = rank_at(batch.stream);
    for (trace::Event event{&batch, 0}; own != model::nobody && event.row < batch.size;
         ++event.row) {
      const auto add = [&](const auto& end, Rank peer, std::uint64_t posted) {
        if (peer < 0) return;
        records.transfers.push_back({stamp(event.time()), event.sequence(), end.size, posted,
                                     static_cast<std::uint32_t>(peer),
                                     catalogue_.communicator(end.communicator, own, peer),
                                     static_cast<std::uint32_t>(end.tag), is_send});
        ++written_;
      };
      if (!is_send) {
        const domains::par::Receive receive = receives_(event);
        add(receive, receive.sender, receive.posted);
      } else if (cancelled_.erase({batch.stream, event.time()}) == 0) {
        const domains::par::Send send = sends_(event);
        add(send, send.receiver, 0);
      }
    }
  }

  /// Written as sends, they would put later messages one place out.
  void find_cancelled_sends() {
    bool any = false;
    domains::Reader<domains::par::Sent>(reader_).each(
        [&](const trace::Event&, const domains::par::Sent& sent) { any = any || sent.cancelled; });
    if (!any) return;
    const model::Traffic traffic = model::read_traffic(reader_);
    cancelled_.insert(traffic.cancelled_sends.begin(), traffic.cancelled_sends.end());
  }

  std::uint64_t write_location(OTF2_LocationRef id, Records records) {
    OTF2_EvtWriter* writer = OTF2_Archive_GetEvtWriter(archive_.get(), id);
    require(writer != nullptr, path_);
    write_records(std::move(records), writer, path_);
    std::uint64_t count = 0;
    require(OTF2_EvtWriter_GetNumberOfEvents(writer, &count), path_);
    require(OTF2_Archive_CloseEvtWriter(archive_.get(), writer), path_);
    return count;
  }

  void write_definitions(std::size_t locations) {
    // A chunk must hold the group of all ranks.
    const std::uint64_t chunk = std::max<std::uint64_t>(OTF2_CHUNK_SIZE_MIN, 10 * locations);
    require(OTF2_Archive_SetDefChunkSize(archive_.get(), chunk), path_);
    require(OTF2_Archive_OpenDefFiles(archive_.get()), path_);
    for (OTF2_LocationRef id = 0; id < locations; ++id) {
      OTF2_DefWriter* empty = OTF2_Archive_GetDefWriter(archive_.get(), id);
      require(empty != nullptr, path_);
      require(OTF2_Archive_CloseDefWriter(archive_.get(), empty), path_);
    }
    require(OTF2_Archive_CloseDefFiles(archive_.get()), path_);
    OTF2_GlobalDefWriter* writer = OTF2_Archive_GetGlobalDefWriter(archive_.get());
    require(writer != nullptr, path_);
    catalogue_.write(writer, start_);
  }

  const trace::Reader& reader_;
  const std::string& path_;
  const Options& options_;
  const domains::Reader<domains::par::Send> sends_{reader_};
  const domains::Reader<domains::par::Receive> receives_{reader_};
  const domains::Reader<domains::par::Collective> collectives_{reader_};
  std::set<std::pair<trace::StreamId, trace::Time>> cancelled_;
  model::Roles roles_;
  Catalogue catalogue_;
  trace::Time start_;                           ///< What becomes time 0.
  std::vector<std::vector<Transfer>> spawned_;  ///< By stream.
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_{nullptr,
                                                                            OTF2_Archive_Close};
  std::uint64_t written_ = 0;
};

/// `path` is the anchor file if it is named like one, and otherwise the folder for traces.otf2.
void write_archive(const trace::Reader& reader, const std::string& path, const Options& options) {
  const std::filesystem::path given = path;
  const bool is_anchor = given.extension() == ".otf2" && !is_directory(given);
  const std::filesystem::path folder = is_anchor ? absolute(given).parent_path() : given;
  const std::string name = is_anchor ? given.stem() : "traces";
  const std::array entries{name, name + ".def", name + ".otf2"};
  for (const std::string& entry : entries) {
    if (!exists(symlink_status(folder / entry))) continue;
    throw trace::Error((folder / entry).string() +
                       ": exists already; remove it or name another output");
  }
  const Staging staging(folder);
  ArchiveWriter(reader, path, options).write(staging.path(), name);
  for (const std::string& entry : entries) rename(staging.path() / entry, folder / entry);
}

}  // namespace
}  // namespace otf2

extern const Format otf2_format{"otf2", "an OTF2 archive of spans, messages and collectives",
                                otf2::write_archive};

}  // namespace telltale::exports
