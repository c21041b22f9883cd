sources += files(
  'control_client.c',
  'control_protocol.c',
  'control_server.c',
  'control_socket.c',
  'descriptors.c',
  'header.c',
  'job_control.c',
  'recording.c',
  'signals.c',
  'snapshots.c',
  'source_set.c',
  'steering.c',
)
