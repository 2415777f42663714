package tidemark.interop;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.iceberg.flink.CatalogLoader;

/** A Flink mini-cluster on loopback. */
final class MiniFlink {
  private MiniFlink() {}

  static StreamExecutionEnvironment environment() {
    var settings =
        Map.of(
            "rest.address", "127.0.0.1",
            "rest.bind-address", "127.0.0.1",
            "jobmanager.bind-host", "127.0.0.1",
            "taskmanager.bind-host", "127.0.0.1",
            "taskmanager.host", "127.0.0.1",
            "classloader.check-leaked-classloader", "false",
            "restart-strategy.type", "none",
            "execution.checkpointing.interval", "500ms",
            "execution.checkpointing.min-pause", "500ms");
    return StreamExecutionEnvironment.createLocalEnvironment(1, Configuration.fromMap(settings));
  }

  /** The REST catalog that the key=value arguments describe. */
  static CatalogLoader catalog(String[] args) {
    return CatalogLoader.rest("lake", new org.apache.hadoop.conf.Configuration(), Arguments.pairs(args));
  }
}
