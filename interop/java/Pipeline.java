package tidemark.interop;

import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.Collector;
import org.apache.iceberg.DistributionMode;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.sink.dynamic.DynamicIcebergSink;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecord;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecordGenerator;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Streams Debezium's messages into a changelog until it is killed. Flink's dynamic Iceberg sink
 * creates the table, and follows the source's schema.
 *
 * <p>Arguments: TABLE DEBEZIUM_PROPERTIES_FILE and the catalog's key=value pairs.
 */
public final class Pipeline {
  private Pipeline() {}

  public static void main(String[] args) throws Exception {
    var debezium = new Properties();
    try (var file = Files.newBufferedReader(Path.of(args[1]))) {
      debezium.load(file);
    }
    var flink = MiniFlink.environment();
    DynamicIcebergSink.forInput(flink.addSource(new Messages(debezium)))
        .generator(new Envelopes(args[0]))
        .catalogLoader(MiniFlink.catalog(args))
        .immediateTableUpdate(true)
        .append();
    try {
      flink.execute("changelog");
    } catch (Exception e) {
      e.printStackTrace();
    }
    System.exit(1);
  }

  /** Debezium's embedded engine, giving the JSON that it would send to Kafka. */
  private static final class Messages implements SourceFunction<String> {
    private final Properties properties;

    Messages(Properties properties) {
      this.properties = properties;
    }

    @Override
    public void run(SourceContext<String> out) throws Exception {
      var failure = new AtomicReference<Throwable>();
      DebeziumEngine.create(Json.class)
          .using(properties)
          .using((success, message, error) -> failure.set(error))
          .notifying(
              event -> {
                synchronized (out.getCheckpointLock()) {
                  out.collect(event.value());
                }
              })
          .build()
          .run();
      throw new IllegalStateException("Debezium stopped", failure.get());
    }

    @Override
    public void cancel() {}
  }

  private static final class Envelopes implements DynamicRecordGenerator<String> {
    private final String table;
    private transient JsonConverter json;

    Envelopes(String table) {
      this.table = table;
    }

    @Override
    public void open(OpenContext context) {
      json = new JsonConverter();
      json.configure(Map.of(), false);
    }

    @Override
    public void generate(String text, Collector<DynamicRecord> out) {
      var message = json.toConnectData(table, text.getBytes(StandardCharsets.UTF_8));
      var schema = ConnectTypes.toIceberg(message.schema());
      var row = (RowData) ConnectTypes.toFlink(message.value());
      var spec = PartitionSpec.unpartitioned();
      out.collect(new DynamicRecord(TableIdentifier.parse(table), "main", schema, row, spec, DistributionMode.NONE, 1));
    }
  }
}
