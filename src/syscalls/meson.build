sources += files(
  'argument.c',
  'call_result.c',
  'capturing.c',
  'choice.c',
  'describe.c',
  'error_number.c',
  'fields.c',
  'pointee.c',
  'put.c',
  'scalar.c',
  'socket_address.c',
  'table.c',
)
