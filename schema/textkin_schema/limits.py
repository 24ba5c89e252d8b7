"""These limits on input are well above real use. docs/files.md says what happens past them."""

MAX_TEXT_CHARS = 100_000
#: Ids and labels are indexed, and a Neo4j index key holds about 8,000 bytes.
MAX_ID_CHARS = 1_000
MAX_LABEL_CHARS = 500
MAX_DESCRIPTION_CHARS = 2_000
MAX_LABELS_PER_TEXT = 1_000
MAX_LABELS = 10_000
#: This bounds a project's further label columns.
MAX_TARGETS = 20
#: This bounds a line, or a quoted row of several. The longest text fits even as JSON escapes.
MAX_LINE_CHARS = 2_000_000
MAX_COLUMNS = 5_000
MAX_JSON_DEPTH = 50
#: One JSON document is parsed whole, which takes about ten times its size in memory.
MAX_DOCUMENT_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30
#: Text compresses about fivefold. The ratio is checked only past `ANY_RATIO_BYTES`.
ANY_RATIO_BYTES = 128 * 2**20
MAX_PACKING_RATIO = 100
