// Gives a flight recording many events of the usual kinds: the collector's, and some with stacks.
import jdk.jfr.Event;
import jdk.jfr.Name;

public class Churn {
  @Name("bench.Request")
  static class Request extends Event {
    String path;
    int size;
  }

  static final byte[][] kept = new byte[4096][];

  public static void main(String[] arguments) {
    for (int i = 0; i < 200_000; i++) {
      Request request = new Request();
      request.begin();
      request.path = "/item/" + i % 100;
      request.size = 1 + i % 9000;
      kept[i % kept.length] = new byte[request.size];
      request.commit();
    }
  }
}
