// A probe does its host no harm, shares its recorder, and follows it wherever it goes.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

constexpr const char* allocations = "SELECT count(*) FROM heap.alloc";

TEST(ProbedHost, MayDoWhatNeedsASingleThread) {
  const Words unshare{"unshare", "--user", "true"};
  const Words setpriv{"setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "true"};
  int tried = 0;
  for (const Words& command : {unshare, setpriv}) {
    if (run(command).status != 0) continue;
    ++tried;
    const Recorded recorded({"--probe", "malloc"}, command);
    EXPECT_GT(recorded.figure(allocations), 0) << command[0];
    EXPECT_EQ(tool_json({"summary", "--json", recorded.path})["complete"], true) << command[0];
  }
  if (tried == 0) GTEST_SKIP() << "this user may do neither";
}

void expect_one_recorder(const char* host) {
  SCOPED_TRACE(host);
  const Recorded recorded({"--probe", "boehm", "--probe", "malloc"}, {host});
  EXPECT_EQ(tool_json({"summary", "--json", recorded.path})["processes"].size(), 1U);
  EXPECT_EQ(
      recorded.figure("SELECT count(DISTINCT r.id) FROM app.request r JOIN heap.alloc a ON "
                      "a._stream = r._stream AND a.size = 100 + r.id AND a._time BETWEEN r._time "
                      "AND r._time + r._duration"),
      10);

  const TempFolder folder;
  const Outcome outcome = run({host}, {.environment = {{"LD_PRELOAD", PROBES "boehm.so"},
                                                       {"TELLTALE_FILE", folder / "t.tell"},
                                                       {"TELLTALE_MODE", "ring"},
                                                       {"TELLTALE_TRIGGER", "app.request>150ms"}}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(
      query(folder / "t.snapshot-000001.tell",
            "SELECT DISTINCT r.id FROM app.request r JOIN gc.pause p ON p._stream = r._stream "
            "AND p._time BETWEEN r._time AND r._time + r._duration"),
      Json::parse(R"([{"id": 7}])"));
}

TEST(ProbedHost, SharesOneRecorderWithItsProbes) {
  expect_one_recorder(PROGRAMS "request_host");
  expect_one_recorder(PROGRAMS "static_request_host");
}

/// A socket on the loopback interface, bound to any free port or connected to `port`.
int loopback_socket(std::uint16_t& port) {
  const int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  auto* const plain = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if ((port == 0 ? bind(made, plain, size) : connect(made, plain, size)) != 0) {
    close(made);
    return -1;
  }
  getsockname(made, plain, &size);
  if (port == 0) port = ntohs(address.sin_port);
  return made;
}

bool is_served(std::uint16_t port) {
  const int connection = loopback_socket(port);
  const std::string_view request = "GET / HTTP/1.0\r\n\r\n";
  std::string reply(15, ' ');
  const bool answered = send(connection, request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
                        recv(connection, reply.data(), reply.size(), MSG_WAITALL) > 0;
  close(connection);
  return answered && reply == "HTTP/1.1 200 OK";
}

TEST(ProbedHost, NginxsUnprivilegedWorkersAreRecordedWhole) {
  TELLTALE_REQUIRE_INSTALLED(std::filesystem::exists("/usr/sbin/nginx"), "nginx");
  const TempFolder folder;
  std::uint16_t port = 0;
  close(loopback_socket(port));
  std::string paths;
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    paths += std::string(kind) + "_temp_path temp; ";
  }
  // Each request gets a pool of this size, which nothing else asks for.
  folder.write("nginx.conf",
               "daemon off; worker_processes 2; pid pid; error_log stderr; events {} http { " +
                   paths + "access_log off; request_pool_size 7008; server { listen 127.0.0.1:" +
                   std::to_string(port) + "; return 200; } }");
  const std::string trace = folder / "t.tell";
  Child record({tool_path(), "record", "-q", "--no-watch", "--probe", "malloc", "-o", trace, "--",
                "/usr/sbin/nginx", "-e", "stderr", "-p", folder.path(), "-c", "nginx.conf"});
  ASSERT_TRUE(eventually([&] { return is_served(port); }));
  constexpr int requests = 500;
  for (int served = 1; served < requests; ++served) ASSERT_TRUE(is_served(port));
  record.kill(SIGQUIT);
  const Outcome outcome = record.wait();
  ASSERT_EQ(outcome.status, 0) << outcome;

  const Json summary = tool_json({"summary", "--json", trace});
  EXPECT_EQ(summary["complete"], true) << summary["coverage"];
  EXPECT_EQ(summary["processes"].size(), 3U);
  EXPECT_EQ(query(trace, "SELECT count(*) AS pools FROM heap.alloc WHERE size = 7008")[0]["pools"],
            requests);
}

}  // namespace
}  // namespace telltale::test
