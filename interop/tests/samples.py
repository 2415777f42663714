"""Spark SQL for columns of every type that Spark can write."""

# Each type with five awkward values. The sixth is null.
EDGES = {
    "flag": ("boolean", "true, false, true, false, true"),
    "small": ("int", "0, -1, 7, -2147483640, 2147483647"),
    "big": ("bigint", "0, -1, 4294967296, -9223372036854775800, 9223372036854775807"),
    "ratio": ("float", "'0', '-0.0', '-1.5', 'NaN', 'Infinity'"),
    "weight": ("double", "'0', '-0.0', '1e-300', 'NaN', '-Infinity'"),
    "price": ("decimal(9,2)", "0, -0.01, 1.28, -999999.99, 9999999.99"),
    "total": ("decimal(18,4)", "0, -0.0001, 3.2768, -9999999999999.9999, 99999999999999.9999"),
    "huge": ("decimal(38,10)", "'0', '-1e-10', '1.5', '-999999999999999999999999999.9', '1e27'"),
    "born": ("date", "'1970-01-01', '1969-12-31', '2024-02-29', '1900-01-01', '9999-12-31'"),
    "created": ("timestamp", "'1970', '1969-12-31 23:59:59.999999', '2024-02-29 12:30:00.000001', '1901', '2200'"),
    "wall": ("timestamp_ntz", "'1970', '1969-12-31 23:59:59.999999', '2024-02-29 12:30:00.000001', '1901', '2200'"),
    "city": ("string", "'', 'a/b c=%20', 'Ålesund 😀', 'null', 'a name of more than sixteen characters'"),
    "raw": ("binary", "X'', X'00', X'FF', X'00FF10', X'0102030405060708090A0B0C0D0E0F101112'"),
}


def edge(name, index):
    """The value of a column whose place in its list is the expression `index`, modulo 6."""
    kind, values = EDGES[name]
    return f"CAST(element_at(array({values}, NULL), CAST(pmod({index}, 6) AS int) + 1) AS {kind})"


def _or_null(salt, value):
    return f"IF(pmod(hash(seq, {salt}), 5) = 0, NULL, {value})"


# Few values make dictionaries, and many make plain pages.
FLAT = {name: edge(name, f"hash(seq, '{name}')") for name in EDGES} | {
    "noise": "xxhash64(seq)",
    "amount": _or_null(1, "CAST(hash(seq) / 100 AS decimal(30,2))"),
    "note": _or_null(2, "repeat(md5(CAST(seq AS string)), CAST(pmod(seq, 4) AS int))"),
    "ref": _or_null(3, "concat('f79c3e09-677c-4bbd-a479-', substr(md5(CAST(seq AS string)), 1, 12))"),
    "`2nd place`": "CAST(seq % 3 AS int)",
    "unset": "CAST(NULL AS string)",
}
NESTED = {
    "address": _or_null(4, f"named_struct('zip', hash(seq), 'geo', {_or_null(5, 'struct(seq / 4D AS lat)')})"),
    "tags": _or_null(6, "slice(array('a', NULL, CAST(seq AS string)), 1, CAST(seq % 4 AS int))"),
    "items": _or_null(7, "array_repeat(named_struct('sku', seq, 'sizes', array(1, 2)), CAST(seq % 3 AS int))"),
    "counts": _or_null(8, "IF(seq % 3 = 0, map_filter(map('a', 1L), (k, v) -> false), map('a', seq, 'b', NULL))"),
}


def select(columns):
    return ", ".join(f"{value} AS {name}" for name, value in columns.items())
