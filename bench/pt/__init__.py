"""Intel PT with known truth, made from real executions under QEMU, and the judges of decoders.

Nothing here shares code with weft's decoder or importer.

    recording = user.generate(["ls", "/"], folder, Options(cyc=True))
    stream, = recording.streams
    assert judges.libipt_addresses(recording, stream) == stream.addresses()
    subprocess.run(["weft", "import", recording.perf_data])
"""
