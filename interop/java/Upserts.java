package tidemark.interop;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;

/**
 * Applies batches of "op,id,seq,city" lines to tables with Flink's upsert mode, a job for each batch.
 *
 * <p>Arguments: TABLE,... FILE,... and the catalog's key=value pairs.
 */
public final class Upserts {
  private Upserts() {}

  public static void main(String[] args) throws Exception {
    for (String batch : args[1].split(",")) {
      var flink = MiniFlink.environment();
      var lines = flink.fromData(Files.readAllLines(Path.of(batch)));
      for (String name : args[0].split(",")) {
        var table = TableLoader.fromCatalog(MiniFlink.catalog(args), TableIdentifier.parse(name));
        table.open();
        var type = InternalTypeInfo.of(FlinkSchemaUtil.convert(table.loadTable().schema()));
        FlinkSink.forRowData(lines.map(Upserts::parse, type))
            .tableLoader(table)
            .upsert(true)
            .equalityFieldColumns(List.of("id"))
            .append();
      }
      flink.execute(batch);
    }
    System.exit(0);
  }

  private static RowData parse(String line) {
    String[] cells = line.split(",");
    var kind = cells[0].equals("d") ? RowKind.DELETE : RowKind.UPDATE_AFTER;
    return GenericRowData.ofKind(kind, Long.valueOf(cells[1]), Long.valueOf(cells[2]), StringData.fromString(cells[3]));
  }
}
