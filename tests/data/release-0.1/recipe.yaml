tokenizer: bytes
id_field: id
domain_field: meta.source
val_fraction: 25%
normalize: [nfc, space]
min_chars: 8
dedup: [exact, minhash]
pii: true
shuffle: 7
keep_dropped: true
set:
  minhash.words: 3
