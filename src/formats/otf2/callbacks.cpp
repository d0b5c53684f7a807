#include "formats/otf2/callbacks.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "formats/otf2/location.hpp"

namespace telltale::import::otf2 {
namespace {

template <auto handler, class... Arguments>
OTF2_CallbackCode handle(OTF2_LocationRef, OTF2_TimeStamp ticks, std::uint64_t, void* user,
                         OTF2_AttributeList*, Arguments... arguments) {
  Location& location = *static_cast<Location*>(user);
  return location.take(ticks, [&] { (location.*handler)(arguments...); });
}

/// A record's name and then its fields' names, as a template's argument.
template <std::size_t size>
struct Layout {
  // NOLINTNEXTLINE(google-explicit-constructor,*-avoid-c-arrays): it is written as a literal.
  constexpr Layout(const char (&literal)[size]) { std::ranges::copy(literal, text.begin()); }

  std::array<char, size> text{};
};

/// Keeps a record with its values as they are, and then calls `effect`, if there is one.
template <Layout layout, auto effect = nullptr, class... Arguments>
OTF2_CallbackCode keep(OTF2_LocationRef, OTF2_TimeStamp ticks, std::uint64_t, void* user,
                       OTF2_AttributeList*, Arguments... arguments) {
  static_assert(std::ranges::count(layout.text, ' ') == sizeof...(Arguments));
  static constexpr std::array<trace::FieldType, sizeof...(Arguments)> types{
      (std::is_signed_v<Arguments> ? trace::FieldType::i64 : trace::FieldType::u64)...};
  Location& location = *static_cast<Location*>(user);
  return location.take(ticks, [&] {
    location.keep(layout.text.data(), types, {arguments...});
    if constexpr (!std::is_null_pointer_v<decltype(effect)>) (location.*effect)();
  });
}

}  // namespace

// The library turns the records of OTF2's first version (OmpFork and the like) into their
// successors, and entering or leaving a calling context into Enter and Leave.
void set_callbacks(OTF2_EvtReaderCallbacks* callbacks) {
#define ON(record, ...) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, __VA_ARGS__)
  ON(Enter, handle<&Location::enter>);
  ON(Leave, handle<&Location::leave>);
  ON(MpiSend, handle<&Location::send>);
  ON(MpiIsend, handle<&Location::start_send>);
  ON(MpiIsendComplete, handle<&Location::complete_send>);
  ON(MpiRecv, handle<&Location::receive>);
  ON(MpiIrecvRequest, handle<&Location::post_receive>);
  ON(MpiIrecv, handle<&Location::complete_receive>);
  ON(MpiRequestCancelled, handle<&Location::cancel>);
  ON(MpiCollectiveBegin, handle<&Location::begin_collective>);
  ON(MpiCollectiveEnd, handle<&Location::end_collective>);
  ON(NonBlockingCollectiveRequest, handle<&Location::join_collective>);
  ON(NonBlockingCollectiveComplete, handle<&Location::complete_collective>);
  ON(Metric, handle<&Location::metric>);
  ON(CallingContextSample, handle<&Location::sample>);
  ON(MeasurementOnOff, handle<&Location::switch_measurement>);
  ON(BufferFlush, handle<&Location::flush>);
  ON(ProgramBegin, handle<&Location::begin_program>);

  ON(ProgramEnd, keep<"program_end status">);
  ON(MpiRequestTest, keep<"request_test request">);
  ON(CommCreate, keep<"comm_create communicator">);
  ON(CommDestroy, keep<"comm_destroy communicator">);
  ON(ParameterString, keep<"parameter_string parameter string">);
  ON(ParameterInt, keep<"parameter_int parameter value">);
  ON(ParameterUnsignedInt, keep<"parameter_unsigned_int parameter value">);

  ON(ThreadFork, keep<"thread_fork paradigm threads">);
  ON(ThreadJoin, keep<"thread_join paradigm", &Location::end_idling>);
  ON(ThreadTeamBegin, keep<"thread_team_begin team", &Location::end_idling>);
  ON(ThreadTeamEnd, keep<"thread_team_end team", &Location::begin_idling>);
  ON(ThreadAcquireLock, keep<"thread_acquire_lock paradigm lock acquisition">);
  ON(ThreadReleaseLock, keep<"thread_release_lock paradigm lock acquisition">);
  ON(ThreadTaskCreate, keep<"thread_task_create team creator generation">);
  ON(ThreadTaskSwitch, keep<"thread_task_switch team creator generation">);
  ON(ThreadTaskComplete, keep<"thread_task_complete team creator generation">);
  ON(ThreadCreate, keep<"thread_create contingent number">);
  ON(ThreadBegin, keep<"thread_begin contingent number">);
  ON(ThreadWait, keep<"thread_wait contingent number">);
  ON(ThreadEnd, keep<"thread_end contingent number", &Location::end_idling>);

  ON(RmaWinCreate, keep<"rma_win_create win">);
  ON(RmaWinDestroy, keep<"rma_win_destroy win">);
  ON(RmaCollectiveBegin, keep<"rma_collective_begin">);
  ON(RmaCollectiveEnd, keep<"rma_collective_end operation level win root sent received">);
  ON(RmaGroupSync, keep<"rma_group_sync level win members">);
  ON(RmaRequestLock, keep<"rma_request_lock win remote lock type">);
  ON(RmaAcquireLock, keep<"rma_acquire_lock win remote lock type">);
  ON(RmaTryLock, keep<"rma_try_lock win remote lock type">);
  ON(RmaReleaseLock, keep<"rma_release_lock win remote lock">);
  ON(RmaSync, keep<"rma_sync win remote type">);
  ON(RmaWaitChange, keep<"rma_wait_change win">);
  ON(RmaPut, keep<"rma_put win remote size id">);
  ON(RmaGet, keep<"rma_get win remote size id">);
  ON(RmaAtomic, keep<"rma_atomic win remote type sent received id">);
  ON(RmaOpCompleteBlocking, keep<"rma_op_complete_blocking win id">);
  ON(RmaOpCompleteNonBlocking, keep<"rma_op_complete_non_blocking win id">);
  ON(RmaOpCompleteRemote, keep<"rma_op_complete_remote win id">);
  ON(RmaOpTest, keep<"rma_op_test win id">);

  ON(IoCreateHandle, keep<"io_create_handle handle mode creation_flags status_flags">);
  ON(IoDestroyHandle, keep<"io_destroy_handle handle">);
  ON(IoDuplicateHandle, keep<"io_duplicate_handle handle new_handle status_flags">);
  ON(IoSeek, keep<"io_seek handle requested whence result">);
  ON(IoChangeStatusFlags, keep<"io_change_status_flags handle status_flags">);
  ON(IoDeleteFile, keep<"io_delete_file paradigm file">);
  ON(IoOperationBegin, keep<"io_operation_begin handle mode flags size id">);
  ON(IoOperationTest, keep<"io_operation_test handle id">);
  ON(IoOperationIssued, keep<"io_operation_issued handle id">);
  ON(IoOperationComplete, keep<"io_operation_complete handle size id">);
  ON(IoOperationCancelled, keep<"io_operation_cancelled handle id">);
  ON(IoAcquireLock, keep<"io_acquire_lock handle type">);
  ON(IoReleaseLock, keep<"io_release_lock handle type">);
  ON(IoTryLock, keep<"io_try_lock handle type">);
#undef ON
}

}  // namespace telltale::import::otf2
