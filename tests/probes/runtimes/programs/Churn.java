import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Makes garbage, and prints how many collections and pauses the JVM says there were. */
public class Churn {
  public static void main(String[] arguments) throws InterruptedException {
    byte[][] kept = new byte[20_000][];
    for (int i = 0; i < 1_000_000; i++) {
      kept[i % kept.length] = new byte[500];
    }
    System.gc();
    Thread.sleep(200);
    long collections = 0;
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      if (!collector.getName().endsWith("Pauses") && !collector.getName().contains("Concurrent")) {
        collections += collector.getCollectionCount();
      }
    }
    System.out.println(collections);
  }
}
