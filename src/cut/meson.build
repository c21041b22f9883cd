sources += files(
  'call_copy.c',
  'catalog_copy.c',
  'cut.c',
  'event_copy.c',
  'redact.c',
  'redact_syscall.c',
  'redact_text.c',
  'remarks.c',
)
