"""How large an input may be. Each limit lies far above what explorers and databases write."""

MB = 1 << 20

MAX_FIELD_CHARACTERS = 65_536  # of a field that is kept, such as a memo
MAX_NAME_CHARACTERS = 256  # of an account
MAX_DECIMALS = 255  # of a token: one byte
MAX_ROW_MB = 16  # a row also holds what is not kept, such as a transaction's input data
MAX_DOCUMENT_MB = 256  # JSON, YAML and workbooks are parsed whole
MAX_YAML_DEPTH = 100
MAX_COLUMNS = 2_000  # of JSON or YAML records, nested fields included
MAX_EXPANSION = 200  # a compressed file may grow to this many times its size...
FREE_EXPANSION_MB = 16  # ...or to this size, whichever is more
MAX_WORKBOOK_GROWTH = 30  # reading a workbook may take this many times its unpacked size in memory...
FREE_WORKBOOK_MEMORY_MB = 512  # ...and this much more
MAX_UPLOAD_MB = 2048
