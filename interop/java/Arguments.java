package tidemark.interop;

import java.util.HashMap;
import java.util.Map;

public final class Arguments {
  private Arguments() {}

  /** Returns the words that have the form key=value. */
  public static Map<String, String> pairs(String[] words) {
    var pairs = new HashMap<String, String>();
    for (String word : words) {
      String[] parts = word.split("=", 2);
      if (parts.length == 2) {
        pairs.put(parts[0], parts[1]);
      }
    }
    return pairs;
  }
}
